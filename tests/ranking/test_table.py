import pytest

from perfwatch.errors import InputError
from perfwatch.readers.table import parse_table, read_table

HEADER = "problem,algorithm,value\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        HEADER + "f,a,1234.5\nf,b,-2",
        "VALUE\tRun\t Algorithm \tProblem\r\n1234.5\t1\ta \tf\r\n-2\t1\tb\tf\r\n",
        "sep=;\nproblem;algorithm;value;;\nf;a;1.234,5;;\n;;;;\nf;b;-2;;\n",
        '"The value by problem and algorithm\n\n' + HEADER + '\nf,a,"1,234.5"\n# note\nf,b,-2\n',
        HEADER + "f,a,1.2345E+03\n" + HEADER + "f,b,-2\n",
        "problem algorithm value\rf   a 1234.5\rf   b -2\r",
        "problem;algorithm;value\nf;a;1\u00a0234,5\nf;b;-2,000\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    path = tmp_path / "runs.csv"
    path.write_bytes(text.encode(encoding))
    assert read_table(path) == {"f": {"a": [1234.5], "b": [-2]}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (HEADER, "no rows"),
        ("problem,algo,value\nf,a,1", "row 1: the header has no column algorithm"),
        ("problem,algorithm,value,Value\nf,a,1,2", "row 1: more than one"),
        (HEADER + "\nf,a,NaN", "row 3: the value 'NaN'"),
        (HEADER + "f,a,1e999", "row 2: the value '1e999'"),
        (HEADER + "f,a,1_0", "row 2: the value"),
        (HEADER + "f,a", "row 2: the value is missing"),
        (HEADER + "f,a,1\n,a,2", "row 3: the problem is missing"),
        (HEADER + "f,a,1,5", "row 2: there are more cells"),
        (HEADER + 'f,a,"1,500"', "row 2: '1,500' is ambiguous"),
        ("problem;algorithm;value\nf;a;950\nf;a;1.500", "row 3: '1.500' is ambiguous"),
        ("problem;algorithm;value\nf;a;0.5\nf;a;0,5", "row 3: '0,5' needs a decimal comma"),
        (HEADER + "f,cma,1\nf,CMA,2", "row 3: .* only by letter case"),
        ('problem,algorithm,value,note\nf,a,1,"oops\nf,a,2,\n', "row 2: cannot split"),
    ],
)
def test_a_doubtful_table_gets_a_message_with_the_row(text, message):
    with pytest.raises(InputError, match=message):
        parse_table(text, "runs.csv")


def test_a_lone_typographic_minus_survives_decoding(tmp_path):
    path = tmp_path / "runs.csv"
    text = "VALUE\tRun\t Algorithm \tProblem\r\n1234.5\t1\ta \tf\r\n−2\t1\tb\tf\r\n"
    path.write_bytes(text.encode())
    assert read_table(path)["f"]["b"] == [-2]


def test_a_typographic_minus_is_a_minus():
    assert parse_table(HEADER + "f,a,−2", "runs.csv") == {"f": {"a": [-2]}}
