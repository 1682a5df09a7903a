"""Input that would expand past a limit is refused before it is allocated, and input below it is read."""

import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet
import pytest
import scipy.sparse
import torch

import semae
from semae.core import limits
from semae.data.readers import json_lines
from semae.data.readers.hints import Hints
from semae.data.readers.in_memory import from_arrow
from semae.data.readers.parquet import read_parquet

REGULAR_LINES = "".join(json.dumps({"a": index / 7, "b": index % 5}) + "\n" for index in range(20_000))
NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'


def nest(depth, opening='{"x":', closing="}"):
    return f'{{"a":1,"b":{opening * (depth - 1)}1{closing * (depth - 1)}}}\n'


def write_workbook(path, rows, shared_string=""):
    openpyxl.Workbook().save("empty.xlsx")
    parts = {
        "xl/worksheets/sheet1.xml": f"<worksheet {NAMESPACE}><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst {NAMESPACE}><si><t>{shared_string}</t></si></sst>",
    }
    with zipfile.ZipFile("empty.xlsx") as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in ({name: source.read(name) for name in source.namelist()} | parts).items():
            target.writestr(name, content)


@pytest.mark.parametrize("prefix", ["", REGULAR_LINES], ids=["first line", "last line"])
@pytest.mark.parametrize("line", [nest(33), nest(5000), nest(200_000, "[", "]")], ids=["33", "5000", "lists"])
def test_deep_nesting_is_refused(prefix, line):
    Path("deep.jsonl").write_text(prefix + line)
    with pytest.raises(semae.SemaeError, match=r"deep\.jsonl: .*limit of 32 levels"):
        semae.read("deep.jsonl")


def test_nesting_at_the_limit_is_read():
    Path("deep.jsonl").write_text(nest(32) * 3)
    assert sum(semae.read("deep.jsonl").widths.values()) == 2


@pytest.mark.parametrize(
    "make_record",
    [lambda key: {"a": 0.5, key: 1}, lambda key: {"a": {"b": {key: 1}}}, lambda key: {"a": [{key: 1}]}],
    ids=["top level", "nested", "in a list"],
)
def test_a_key_per_record_is_refused(make_record):
    records = [make_record(f"k{index}x") for index in range(12_000)]
    Path("keys.jsonl").write_text("\n".join(map(json.dumps, records)))
    for source in ("keys.jsonl", records):
        with pytest.raises(semae.SemaeError, match=r"distinct keys.*limit"):
            semae.read(source)


@pytest.mark.parametrize("last_record", [{}, {"c": "new"}, {"b": 0.5}, {"a": None}, {"c": {"d": [1, 2]}}])
def test_the_head_of_a_file_does_not_decide_its_schema(last_record):
    (path := Path("rows.jsonl")).write_text(REGULAR_LINES + json.dumps(last_record))
    assert path.stat().st_size > 4 * json_lines.MIN_CHUNK_BYTES
    assert json_lines.read_json_lines(path, Hints()) == from_arrow(pyarrow.json.read_json(path))


@pytest.mark.parametrize("seed", range(8))
def test_irregular_records_read_as_arrow_reads_them_whole(seed, monkeypatch):
    monkeypatch.setattr(json_lines, "MIN_CHUNK_BYTES", 200)
    rng = np.random.default_rng(seed)
    choices = {
        "number": [1, None, 2.5],
        "text": [None, "plain", "2024-01-01"],
        "vector": [[], None, [1, 2], [0.5, 2]],
        "user": [None, {"age": 3}, {"name": "x", "age": 2.5}, {"address": {"zip": 1}}],
        "flag": [None, True],
    }
    records = [
        {
            key: values[min(rng.geometric(0.93), len(values)) - 1]
            for key, values in choices.items()
            if rng.random() < 0.1 + index / 300
        }
        for index in range(300)
    ]
    (path := Path("rows.jsonl")).write_text("\n".join(map(json.dumps, records)) + "\n" * 500 * (seed % 2))
    assert json_lines.read_json_lines(path, Hints()) == from_arrow(pyarrow.json.read_json(path))


@pytest.mark.parametrize(("separator", "indent"), [("\r", None), ("\r\n", None), (" ", None), ("\n", 2)])
def test_objects_may_share_or_span_lines(separator, indent, monkeypatch):
    monkeypatch.setattr(json_lines, "MIN_CHUNK_BYTES", 100)
    records = [{"a": index / 7, "b": {"c": index % 5}} for index in range(200)]
    (path := Path("rows.jsonl")).write_text(
        separator.join(json.dumps(record, indent=indent) for record in records)
    )
    assert json_lines.read_json_lines(path, Hints()) == from_arrow(pa.Table.from_pylist(records))


def test_too_many_columns_are_refused(monkeypatch):
    Path("wide.csv").write_text(("1.5," * limits.MAX_COLUMNS + "1\n") * 2)
    with pytest.raises(semae.SemaeError, match=r"wide\.csv: .*limit of 500,000 columns"):
        semae.read("wide.csv")
    table = pd.DataFrame(np.ones((3, 200))).add_prefix("g")
    (
        table.to_csv("t.csv"),
        table.to_parquet("t.parquet"),
        table.to_json("t.jsonl", orient="records", lines=True),
    )
    monkeypatch.setenv("SEMAE_MAX_GB", "0.001")
    for source in ("t.csv", "t.parquet", "t.jsonl", table):
        with pytest.raises(semae.SemaeError, match=r"reading 20\d columns .* limit"):
            semae.read(source)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_long_cell_is_read_up_to_the_limit(suffix):
    def write_table(cell_size):
        table = pd.DataFrame({"a": np.arange(200) / 7, "note": ["short"] * 199 + ["x" * cell_size]})
        options = {"orient": "records", "lines": True} if suffix == "jsonl" else {"index": False}
        getattr(table, f"to_{suffix.removesuffix('l')}")(path := f"t.{suffix}", **options)
        return path

    assert len(semae.read(write_table(limits.MAX_CELL_BYTES), ignore="note")) == 200
    with pytest.raises(semae.SemaeError, match=r"column 'note' .* limit is 16,000,000"):
        semae.read(write_table(limits.MAX_CELL_BYTES + 1))


@pytest.mark.parametrize("name", ["line.csv", "line.jsonl"])
def test_a_line_without_end_is_refused(name):
    Path(name).write_bytes(b"x" * (limits.MAX_ROW_BYTES + 10**6))
    with pytest.raises(semae.SemaeError, match="a row is longer than the limit"):
        semae.read(name)


def test_a_repeated_string_counts_in_every_cell(monkeypatch):
    rows = "".join(f'<row r="{row}"><c r="A{row}" t="s"><v>0</v></c></row>' for row in range(1, 5001))
    write_workbook("t.xlsx", rows, "x" * 32_000)
    column = pa.DictionaryArray.from_arrays(np.zeros(5000, "i4"), ["x" * 32_000])
    for name, array in (("t", column), ("nested", pa.ListArray.from_arrays(np.arange(5001), column))):
        pyarrow.parquet.write_table(pa.table({"a": array}), f"{name}.parquet", store_schema=False)
    monkeypatch.setenv("SEMAE_MAX_GB", "0.1")
    for name in ("t.xlsx", "t.parquet", "nested.parquet"):
        with pytest.raises(semae.SemaeError, match=f"{name}: .* past the limit of 0.1 GB"):
            semae.read(name)


def test_a_distant_cell_is_refused_unless_it_is_only_styled():
    rows = "".join(f'<row r="{row}"><c r="A{row}"><v>{row}.5</v></c></row>' for row in range(1, 9))
    write_workbook("t.xlsx", rows + '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>')
    with pytest.raises(semae.SemaeError, match=r"1,048,576 rows and 16,384 columns, .* limit"):
        semae.read("t.xlsx")
    write_workbook("t.xlsx", rows + '<row r="1048576"><c r="XFD1048576" s="0"/></row>')
    assert len(semae.read("t.xlsx")) == 8


def test_one_long_vector_among_missing_ones_is_refused():
    with pytest.raises(semae.SemaeError, match=r"column 'v' .* limit"):
        semae.read(pa.table({"a": np.arange(10**5) / 7, "v": [[0.5] * 10**5] + [None] * (10**5 - 1)}))


@pytest.mark.parametrize("depth", [32, 33, 120])
def test_parquet_has_the_same_nesting_limit(depth):
    pyarrow.parquet.write_table(
        pa.Table.from_pylist([json.loads(nest(depth))] * 3), "deep.parquet", store_schema=False
    )
    if depth <= limits.MAX_NESTING_DEPTH:
        assert len(semae.read("deep.parquet")) == 3
    else:
        with pytest.raises(semae.SemaeError, match="limit of 32 levels"):
            semae.read("deep.parquet")


def test_parquet_whose_strings_are_measured_reads_the_same(monkeypatch):
    names = [f"name {index % 50}" for index in range(3000)]
    table = pa.table(
        {"a": names, "b": [[name] for name in names], "c": pa.array(names).dictionary_encode(), "d": names}
    )
    options = {"use_dictionary": ["a", "b.list.element", "c"], "column_encoding": {"d": "DELTA_BYTE_ARRAY"}}
    pyarrow.parquet.write_table(table, path := Path("t.parquet"), row_group_size=1000, **options)
    expected = read_parquet(path, Hints())
    monkeypatch.setenv("SEMAE_MAX_GB", "0.001")
    assert read_parquet(path, Hints()) == expected


def write_expanding_input(name):
    """Each expands to at least 200 MB."""
    text, count = "x" * 10**5, 2000
    if name == "prefixes.parquet":
        table = pa.table({"a": [f"{text}{index}" for index in range(count)]})
        pyarrow.parquet.write_table(table, name, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    elif name == "levels.arff":
        Path(name).write_text(f"@relation r\n@attribute c {{a,{text}}}\n@data\n" + "a\n" * count)
    elif name == "lists.pt":
        torch.save({"a": [[[1.0] * 100] * 1000] * count}, name)
    else:
        Path(name).mkdir()
        pd.DataFrame({"id": range(count), "x": 0.5}).to_parquet(f"{name}/a.parquet")
        pd.DataFrame({"id": [0, 1], "v": [[0.5] * 10**5] * 2}).to_parquet(f"{name}/b.parquet")


@pytest.mark.parametrize("name", ["prefixes.parquet", "levels.arff", "lists.pt", "joined"])
def test_a_small_file_that_expands_is_refused(name, monkeypatch):
    write_expanding_input(name)
    monkeypatch.setenv("SEMAE_MAX_GB", "0.05")
    with pytest.raises(semae.SemaeError, match=r"past the limit of 0\.05 GB"):
        semae.read(name)


@pytest.mark.parametrize(
    "make_table",
    [
        lambda: pd.DataFrame({"a": pd.Categorical(["x" * 10**6]).take([0] * 20_000)}),
        lambda: pd.DataFrame({"a": ["x" * 10**6] * 20_000}, dtype=object),
        lambda: pd.DataFrame({"a": [[0.5] * 10**5] * 50_000}),
        lambda: [{"a": [0.5] * 10**5}] * 50_000,
        lambda: pd.DataFrame.sparse.from_spmatrix(scipy.sparse.eye(10**7, 500)),
    ],
    ids=["categorical", "strings", "lists", "records", "sparse"],
)
def test_a_table_in_memory_that_expands_is_refused(make_table):
    with pytest.raises(semae.SemaeError, match="past the limit of 8 GB"):
        semae.read(make_table())
