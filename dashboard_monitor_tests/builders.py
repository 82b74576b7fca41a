"""Short ways to write the JSON of a dashboard."""


def picked(*items, kind="STRING"):
    return {"values": {"dataType": kind, "values": [{"value": item} for item in items]}}


def between(low, high, kind="DATE"):
    return {"range": {"dataType": kind, "min": {"value": low}, "max": {"value": high}}}


def param(keyword, default, **more):
    (shape,) = default.values()
    form = {"complexType": "RANGE"} if "range" in default else {}
    return {"keyword": keyword, "dataType": shape["dataType"], "defaultSelection": default, **form, **more}


def data(sql="SELECT * FROM gold.claims", *parameters, name="d", calculations=None, **more):
    columns = [{"displayName": key, "expression": formula} for key, formula in (calculations or {}).items()]
    source = {"query": sql} if sql else {}
    return {"name": name, **source, "parameters": list(parameters), "columns": columns, **more}


def tile(formula, name="w", *, on="d", title=None, raw=False, where=None, period=None, target=None, show=None, **query):
    """`show` adds to the value's encoding. `target` is a formula and its encoding."""
    formulas = {"value": formula, "period": period, "target": target and target[0]}
    encodings = {slot: {"fieldName": slot} for slot, given in formulas.items() if given}
    encodings["value"] |= show or {}
    if target:
        encodings["target"] |= target[1]
    query = {
        "datasetName": on,
        "disaggregated": raw,
        "fields": [{"name": slot, "expression": formulas[slot]} for slot in encodings],
        "filters": [{"expression": where}] if where else [],
        **query,
    }
    spec = {"version": 2, "widgetType": "counter", "encodings": encodings, "frame": {"title": title or name}}
    return {"name": name, "queries": [{"name": "main_query", "query": query}], "spec": spec}


def chooser(kind, default=None, *, field=None, keyword=None, on="d", **spec):
    """A filter widget, on a field or a parameter."""
    if field:
        wiring, binding = {"fields": [{"name": field, "expression": f"`{field}`"}]}, {"fieldName": field}
    else:
        wiring, binding = {"parameters": [{"name": keyword, "keyword": keyword}]}, {"parameterName": keyword}
    spec |= {"widgetType": kind, "encodings": {"fields": [{"queryName": "q", **binding}]}}
    if default is not None:
        spec["selection"] = {"defaultSelection": default}
    return {"name": kind, "queries": [{"name": "q", "query": {"datasetName": on, **wiring}}], "spec": spec}


def board(datasets, *widgets, everywhere=(), **pages):
    """`widgets` go on the page `main`, `everywhere` on the global filters, and other lists on pages of their names."""
    kinds = {"filters": "PAGE_TYPE_GLOBAL_FILTERS"}
    return {
        "datasets": datasets if isinstance(datasets, list) else [datasets],
        "pages": [
            {"name": name, "pageType": kinds.get(name, "PAGE_TYPE_CANVAS"), "layout": [{"widget": w} for w in placed]}
            for name, placed in {"main": widgets, **pages, "filters": everywhere}.items()
        ],
    }


def chart(kind, fields, name="c", *, on="d", title=None, raw=False, where=None, **channels):
    """`fields` maps names to expressions. Each channel is a field's name, or that and its scale."""
    query = {
        "datasetName": on,
        "disaggregated": raw,
        "fields": [{"name": field, "expression": expression} for field, expression in fields.items()],
        "filters": [{"expression": where}] if where else [],
    }
    pairs = {
        channel: (given, "categorical") if isinstance(given, str) else given for channel, given in channels.items()
    }
    encodings = {channel: {"fieldName": field, "scale": {"type": scale}} for channel, (field, scale) in pairs.items()}
    spec = {"version": 3, "widgetType": kind, "encodings": encodings, "frame": {"title": title or name}}
    return {"name": name, "queries": [{"name": "main_query", "query": query}], "spec": spec}


def bars(by, formula="SUM(amount)", name="c", **more):
    return chart("bar", {by: by, "shown": formula}, name, x=by, y=("shown", "quantitative"), **more)


def line(unit, formula="SUM(amount)", name="c", *, color=None, **more):
    fields = {"period": f'DATE_TRUNC("{unit}", day)', "shown": formula} | ({color: color} if color else {})
    return chart("line", fields, name, x=("period", "temporal"), y=("shown", "quantitative"), **more)
