"""Options that the commands on a project share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

ProjectFolder = Annotated[Path, typer.Option("--project", metavar="DIR", help="The folder with monitor.yaml.")]


def day_option(name: str, meaning: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help=meaning)
    return option


TableName = Annotated[str, typer.Argument(metavar="TABLE", help="As monitor.yaml names it.")]
NightOption = Annotated[datetime | None, day_option("--date", "The day being closed. Yesterday by default.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why. It is recorded.")]
Author = Annotated[str | None, typer.Option("--by", metavar="NAME", help="Who decided. Your user name by default.")]
