"""A Databricks workspace, through its SDK. The SDK is optional and slow to load, so import this package late."""

from importlib.util import find_spec

from dashboard_monitor.errors import InputError

if not (find_spec("databricks") and find_spec("databricks.sdk")):
    raise InputError("this project uses Databricks, which needs an extra: in the checkout, pip install '.[databricks]'")
