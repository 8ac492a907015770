"""The manual's examples are valid, and its reference names all that a user can set."""

import doctest
import re
from types import SimpleNamespace

import click
import pytest
import yaml

import perfwatch.stats
from perfwatch.cli.main import COMMANDS
from perfwatch.cli.main import perfwatch as program
from perfwatch.config.schema import Benchmark, Config
from perfwatch.model.formats import FORMATS
from perfwatch.model.metric import METRICS
from perfwatch.model.result import Verdict
from perfwatch.readers import detect, read_text
from perfwatch.report.headline import _PHRASES
from perfwatch.stats.ranking.dsc import runs_needed
from tests.support.configs import load_config
from tests.support.manual import DOCS, PAGES, ROOT, blocks, commands, configs, name_of

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def command_named(name):
    return program.get_command(click.Context(program), name)


def keys(section):
    return [field.alias or name for name, field in section.model_fields.items()]


NAMES = {
    "reference/config.md": [*keys(Config), *keys(Benchmark), *METRICS],
    "reference/commands.md": [
        *COMMANDS,
        *(each.opts[0] for each in command_named("check").params if isinstance(each, click.Option)),
    ],
    "reference/action.md": [*ACTION["inputs"], *ACTION["outputs"]],
    "reference/formats.md": FORMATS,
    "reference/python.md": [*perfwatch.__all__, *perfwatch.stats.__all__],
    "method.md": list(Verdict),
}


@pytest.mark.parametrize("page", NAMES)
def test_the_reference_names_everything(page):
    text = (DOCS / page).read_text()
    assert [name for name in NAMES[page] if not re.search(f"`{name}[`: ]", text)] == []


def test_each_remark_of_the_first_line_is_explained():
    text = (DOCS / "reference/commands.md").read_text()
    assert [phrase for phrase in _PHRASES.values() if f"| {phrase} |" not in text] == []


def test_the_stated_defaults_are_the_real_ones(tmp_path):
    text = (DOCS / "reference/config.md").read_text().split("## A benchmark")[0]
    cells = re.findall(r"^\| ([^|]*)\|", text, re.MULTILINE)
    stated = [each for cell in cells for each in re.findall(r"`(\w+: [^`]+)`", cell)]
    bare = "benchmarks: {a: {command: a}}"
    (tmp_path / "bare.yml").write_text(bare)
    (tmp_path / "stated.yml").write_text("\n".join([*stated, bare]))
    said = load_config(tmp_path / "stated.yml")
    assert len(said.model_fields_set) > 10
    # An unset threshold stays None until a case asks for it.
    said = said.model_copy(update={"threshold": None})
    assert dict(said) == dict(load_config(tmp_path / "bare.yml"))


@pytest.mark.parametrize("page", list(filter(configs, PAGES)), ids=name_of)
def test_its_configs_load(page, tmp_path):
    for text in configs(page):
        (tmp_path / "perfwatch.yml").write_text(text)
        assert load_config(tmp_path / "perfwatch.yml").benchmarks


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=name_of)
def test_its_commands_have_only_flags_that_exist(page):
    for name, *arguments in commands(page):
        assert command_named(name).make_context(name, arguments)


def test_the_python_examples_print_what_the_manual_says():
    outcome = doctest.testfile(str(DOCS / "reference/python.md"), False, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed
    assert (runs_needed(0.05, 2), runs_needed(0.05, 7)) == (4, 6)


def test_the_example_of_a_reader_reads(monkeypatch):
    (source,) = (text for text in blocks(DOCS / "architecture.md", "python") if "laps" in text)
    reader = {}
    exec(source, reader)
    monkeypatch.setitem(detect._JSON, "laps", SimpleNamespace(**reader))
    (series,) = read_text('{"laps": {"parse": [12.1, 12.3]}}', "laps.json").series
    assert (series.name, series.unit) == ("parse", "s")
    assert list(series.values) == pytest.approx([0.0121, 0.0123])


def test_the_modules_that_the_architecture_names_exist():
    named = set(re.findall(r"`([\w/]+/\w+\.py)`", (DOCS / "architecture.md").read_text()))
    missing = [
        each
        for each in named
        if not any((top / each).exists() for top in (ROOT / "perfwatch", ROOT))
    ]
    assert missing == ["readers/laps.py"]  # The example of a new one.
