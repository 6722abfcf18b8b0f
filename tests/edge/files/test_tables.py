import pytest

from edge import TilegateError
from edge.files import tables


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    table = tables.read_table(tmp_path / "t.csv", ["label"])
    return table.numbers(["a", "b"]).tolist(), table.texts("label")


@pytest.mark.parametrize(
    "text",
    [
        "a,b,label\n1.5,-2,good\n1250,0.25,bad\n",
        "\ufeffa,b,label\r\n1.5,-2,good\r\n1250,0.25,bad",
        "a;b;label\n1,5;-2;good\n1250;0,25;bad\n",
        'a,b,label\n"1,5",-2,good\n1250,"0,25",bad\n',
        "a\tb\tlabel\n1.5\t-2\tgood\n1.25e3\t.25\tbad\n",
        "Export of line 2\n\nA , B , Label \n1.5, -2, good \n,,\n1250, 0.25, bad\n\n",
        "sep=;\nlabel;b;a;\ngood;-2;1.5;\nlabel;b;a;\nbad;0.25;1250;\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == ([[1.5, -2], [1250, 0.25]], ["good", "bad"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b;label\n1,250;2;good\n", "line 2: the comma in 1,250 may mark decimals or thousands"),
        ("a;b;label\n1,5;2;good\n1.250;2;bad\n", "line 3: a is '1.250'"),
        ('a,b,label\n1.5,2,good\n"1,250",2,bad\n', "line 3: a is '1,250'"),
        ("a,b,label\n1,,good\n", "line 2: b is ''"),
        ("a,b,label\n1,nan,good\n", "line 2: b is 'nan'"),
        ("a,b,label\n1,1e99,good\n", "line 2: b is '1e99'"),
        ("a,b,label\n1,2 mm,good\n", "line 2: b is '2 mm'"),
        ("a,b,label\n1,2\n", "line 2: label is empty"),
        ("a,b,label\n1,5,2,good\n", "line 2: there are more cells than columns"),
        ("a,b,A,label\n1,2,3,good\n", "two columns named 'a'"),
        ("a,b,class\n1,2,good\n", "no column named label"),
        ("a,b,label\n", "no rows"),
        (b"a,b,label\n1,2,\x81\x8d\x8f\n", "Save it as UTF-8"),
    ],
)
def test_what_cannot_be_read_for_sure_names_its_cause(tmp_path, text, message):
    with pytest.raises(TilegateError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("label", ["fêlé", "Riß", "manchó", "2ª", "éclat €"])
@pytest.mark.parametrize("rows", [1, 2, 300])
def test_excels_encodings_give_the_same_labels(tmp_path, encoding, label, rows):
    text = "a;b;label\r\n" + "1;2;good\r\n" * (rows - 1) + f"3;4;{label}\r\n"
    assert read(tmp_path, text.encode(encoding))[1][-1] == label


def test_a_table_past_a_limit_is_refused(tmp_path):
    with pytest.raises(TilegateError, match="limit of 10,000 columns"):
        read(tmp_path, "x," * 20_000 + "label\n")
    with pytest.raises(TilegateError, match="limit of 1,000,000 rows"):
        read(tmp_path, "a,b,label\n" + "1,2,x\n" * 1_000_001)
    with (tmp_path / "vast.csv").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(TilegateError, match="limit of 256 MB"):
        tables.read_table(tmp_path / "vast.csv", ["label"])
