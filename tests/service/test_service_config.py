import json
from pathlib import Path

import pytest

from perfwatch.errors import ConfigError
from tests.support.configs import load_config, parse_config

SERVE = "serve: 'run {port}'"


def parsed(settings):
    return parse_config(f"benchmarks:\n  api: {{{settings}}}\n", "f").benchmarks["api"]


@pytest.mark.parametrize("name", ["perfwatch.yml", "wrk.yml"])
def test_the_examples_load(name):
    assert load_config(Path(__file__).parents[2] / "configs" / "service" / name).benchmarks


def test_the_defaults():
    api = parsed(f"{SERVE}, requests: [/, '/a?b=1', {{name: new, method: post, path: /a}}]")
    named = api.named_requests("api")
    assert [(name, each.method) for name, each in named.items()] == [
        ("api/", "GET"),
        ("api/a?b=1", "GET"),
        ("api/new", "POST"),
    ]
    assert api.metrics == ("time", "cpu")
    assert [named["api/"].accepts(status) for status in (200, 299, 300)] == [True, True, False]


def test_json_has_the_types_that_were_typed_and_none_of_yamls_guesses():
    body = "{a: 7, b: '7', c: [true, null, -1.5e3], d: 'no', e: 010, f: 12:30, 5: {g: é}}"
    (request,) = parsed(f"{SERVE}, requests: [{{path: /, json: {body}}}]").requests
    assert json.loads(request.json_body) == {
        "a": 7,
        "b": "7",
        "c": [True, None, -1500],
        "d": "no",
        "e": "010",
        "f": "12:30",
        "5": {"g": "é"},
    }


def sent(word):
    (request,) = parsed(f"{SERVE}, requests: [{{path: /, json: {{a: [{word}]}}}}]").requests
    return request.json_body


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("false False FALSE", "false"),
        ("true True TRUE", "true"),
        ("null Null NULL ~", "null"),
        ("'False' \"False\"", '"False"'),
        ("none", '"none"'),
        ("1.2.3", '"1.2.3"'),
    ],
)
def test_json_takes_each_of_yamls_spellings(words, value):
    assert set(map(sent, words.split())) == {f'{{"a": [{value}]}}'}


@pytest.mark.parametrize("word", ["no", "Yes", "OFF", "on", "None", ".5", "+1", "1_000", "0x1F"])
def test_a_word_in_json_that_may_or_may_not_be_text_is_refused(word):
    with pytest.raises(ConfigError, match=r"json\.a\[0\]: .* put it in quotes"):
        sent(word)
    assert json.loads(sent(f"'{word}'")) == {"a": [word]}


def test_too_many_requests_are_not_blamed_on_params():
    with pytest.raises(ConfigError, match="fewer `params` or `requests`"):
        parsed(f"{SERVE}, requests: [{', '.join(f'/{n}' for n in range(10_001))}]")


def test_a_parameter_may_still_be_called_port():
    assert parsed("command: 'run {port}', params: {port: [1, 2]}").case_count == 2


def test_the_port_may_be_given_in_env():
    assert parsed("serve: npm start, env: {PORT: '{port}'}, requests: /").requests


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (SERVE, "either `requests` or a load generator"),
        (f"{SERVE}, requests: /, command: 'x {{url}}'", "either `requests` or a load generator"),
        ("requests: /", "requests needs `serve`"),
        ("command: x, ready: /", "ready needs `serve`"),
        ("serve: run 8000, requests: /", "api.serve: each side's server has a port of its own"),
        (f"{SERVE}, command: curl localhost:8000", "api.command: each side's server has a port"),
        ("serve: 'run {ports}', requests: /", "Did you mean {port}"),
        (f"{SERVE}, requests: 'http://127.0.0.1:1/'", "only to the server that `serve` starts"),
        (f"{SERVE}, requests: /, ready: health", "starts with a slash"),
        (f"{SERVE}, requests: [/a, {{path: /a, method: PUT}}]", "Give each a `name`"),
        (f"{SERVE}, requests: [{{path: /, stauts: 201}}]", "Did you mean status"),
        (f"{SERVE}, requests: [{{path: /, status: 20}}]", "requests[0].status"),
        (f"{SERVE}, requests: [{{path: /, body: a, json: []}}]", "Keep one"),
        (f"{SERVE}, requests: [{{path: /, json: '{{}}'}}]", "without quotes"),
        (f"{SERVE}, requests: [{{path: /, method: GET /}}]", "not a method"),
        (f'{SERVE}, requests: [{{path: /, headers: {{A: "b\\nC: d"}}}}]', "line break"),
        (f"{SERVE}, requests: [{{path: /, headers: {{Content-Length: 1}}}}]", "Remove it"),
        (f"{SERVE}, requests: /, metrics: instructions", "time, tail, cpu, memory"),
        (f"{SERVE}, requests: /, threshold: {{tail: 9%}}", "fits nothing that is measured"),
        (f"{SERVE}, requests: /, format: number", "format is only for"),
        (f"{SERVE}, requests: /, mode: alternate", "mode cannot be used"),
        (f"{SERVE}, command: 'x {{url}}', metrics: tail", "time, cpu, memory"),
        (f"{SERVE}, command: 'x {{url}}', format: go", "the only format is number"),
        (f"{SERVE}, command: 'wrk -d1s {{url}}'", "a slower server would pass"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(ConfigError) as caught:
        parsed(settings)
    assert message in str(caught.value)
