"""The tutorial, followed step by step, prints what its page shows."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"

VARYING = {
    r"for \d+ min,": "for 0 min,",
    r"─+": "─",
    r"\s+": " ",
}


def steps():
    """Each block that a reader acts on, with the output that the page shows after it."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / "tutorial.md").read_text("utf-8"), re.DOTALL | re.MULTILINE)
    for (language, text), (next_language, next_text) in zip(blocks, [*blocks[1:], ("", "")], strict=True):
        if language != "text":
            yield language, text, next_text if next_language == "text" else ""


def steady(text):
    """Without what depends on the machine's speed or the terminal's width."""
    for pattern, replacement in VARYING.items():
        text = re.sub(pattern, replacement, text)
    return text.strip()


@pytest.fixture
def terminal(command, monkeypatch, capsys):
    """Runs a line, and gives its exit code and both streams in the order that they were written."""
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(line):
        program, *arguments = shlex.split(line)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", sys.stdout)
            if program == "dashboard-monitor":
                done = command(*arguments)
                return done.code, done.out
            if program == "python":
                patch.setattr(sys, "argv", arguments)
                runpy.run_path(arguments[0], run_name="__main__")
                return 0, capsys.readouterr().out
        if program == "cd":
            monkeypatch.chdir(*arguments)
            return 0, ""
        done = subprocess.run([program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        return done.returncode, done.stdout

    return run


def test_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch, terminal):
    shutil.copytree(DOCS / "tutorial", tmp_path / "docs" / "tutorial")
    monkeypatch.chdir(tmp_path)
    (_, installing, _), *rest = steps()
    assert "pip install" in installing  # the one step that is not run, as the tests have their own installation
    failed = []
    for language, text, shown in rest:
        if language == "yaml":
            Path(text.splitlines()[0].removeprefix("# ")).write_text(text, "utf-8")
            continue
        finished = {line: terminal(line) for line in text.splitlines()}
        failed += [(line, code) for line, (code, _) in finished.items() if code]
        printed = "".join(output for _, output in finished.values())
        assert steady(printed) == steady(shown), f"{text}printed:\n{printed}"
    assert failed == [("dashboard-monitor run --date 2025-03-12", 1)]
