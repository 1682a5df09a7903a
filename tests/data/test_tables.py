import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from semae import SemaeError, read

CLEAN = (
    "id,text_0,text_1,audio_0,audio_1,label\n007,1.5,2,3.25,4,cat\n008,5,6.5,7,-8e-3,dog\n009,9,1,2,3,cat\n"
)
LINES = CLEAN.splitlines()
SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "My features, v2\n\n" + CLEAN,
    "title in a spreadsheet": "My features,,,,,\n,,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n008", "\n\n,,,,,\n008") + "\n\n",
    "letter case": CLEAN.replace(LINES[0], LINES[0].upper()).replace("3,cat", "3,CAT"),
    "spaces": CLEAN.replace(",", ", "),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in LINES),
    "saved index": "\n".join(f"{index},{line}" for index, line in zip(["", 0, 1, 2], LINES, strict=True)),
    "a total": CLEAN + "Total,15.5,9.5,12.25,7,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
}


def table(text, **options):
    Path("x.csv").write_bytes(text.encode())
    return read("x.csv", **options)


@pytest.mark.parametrize("form", SAVED_AS)
def test_tables_as_people_save_them(form):
    dataset = table(SAVED_AS[form])
    assert {name: view.tolist() for name, view in dataset.dense().items()} == {
        "text": [[1.5, 2], [5, 6.5], [9, 1]],
        "audio": [[3.25, 4], [7, -0.008], [2, 3]],
    }
    assert (dataset.ids.tolist(), dataset.labels.tolist()) == (["007", "008", "009"], ["cat", "dog", "cat"])


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4\n",
        "1,5;2\n3;4\n",
        "1.5 2\n3 4\n",
        "0,1\n1.5,2\n3,4\n",
        ",0,1\n0,1.5,2\n1,3,4\n",
        "a,1.5,2\nb,3,4\n",
        "# p,q\n1.5,2\n3,4\n",
    ],
)
def test_tables_without_column_names(text):
    assert table(text).views["features"].tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("6.5", "high"), "column 'text_1', row 008 holds 'high'"),
        (CLEAN.replace("6.5", "high").replace("9,1,", "9,1.5,"), "column 'text_1', row 008 holds 'high'"),
        (CLEAN.replace("6.5", '"$1,200"'), "column 'text_1', row 008 holds '.1,200'"),
        (CLEAN.replace(",dog", ',"dog'), "never closed"),
        ("x\n1,5\n2,5\n2,25\n", "2 cells where the table has 1"),
        ("day,x\n01/02/2024,1\n03/02/2024,2\n", "day or its month first.*%d/%m/%Y"),
        ("day,x\n2024-01-02,1\n2024-02-30,2\n", "row 1 holds '2024-02-30', which is not a date"),
        (CLEAN.replace("6.5", "inf"), "column 'text_1' is infinite"),
        (CLEAN.replace("008", "007"), "duplicate id 007"),
        (CLEAN.replace(",dog", ""), "5 cells where the table has 6"),
        (CLEAN.replace("dog", ""), "row 1 has no label"),
        (CLEAN.replace("text_1", "text_0"), "'?text_0'? appears twice"),
        (LINES[0], "no rows"),
        ("a;b\n1,234;5\n", "decimals or thousands"),
        ("x,y,z\n1.5,1,2\n2.5,0,2\n", "could be a label"),
        ("1.5,oops\n3,4\n5,6\n", "neither a header nor data"),
    ],
)
def test_bad_tables_name_the_place(text, message):
    with pytest.raises(SemaeError, match=f"^x.csv: .*{message}"):
        table(text).dense()


@pytest.mark.parametrize(
    "first",
    ["400,410,420,430", "1,2,3,4", "900.5,902.1,903.8,905.4,907", "0,1,2,3,0", "4000,3990,3980,3970"],
)
def test_a_header_of_numbers_is_no_row(first):
    values = np.random.default_rng(0).random((30, first.count(",") + 1)).round(3)
    dataset = table(first + "\n" + pd.DataFrame(values).to_csv(header=False, index=False))
    np.testing.assert_array_equal(dataset.views["features"], values)


def test_padded_columns_stay_in_line():
    assert table("  1.5  -2\n-13.25  4\n").views["features"].tolist() == [[1.5, -2], [-13.25, 4]]


def test_a_table_of_words_alone_may_have_a_header_or_none():
    body = "red,big,no\nblue,,yes\nred,big,no\n"
    assert (len(table(body)), len(table("colour,size,sold\n" + body))) == (3, 3)


def cells_of(dataset, place):
    levels = dataset.types["features"][place].levels
    return [levels[int(code)] for code in dataset.views["features"][:, place]]


WORDS = st.text(",;|\t \"\n'ab1é", max_size=8).map(lambda text: f"a{text}z")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_standard_csv_is_read(cells, quoting):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("p", "x", "q"), *((p, 1.5, q) for p, q in cells)])
    dataset = table(text.getvalue(), types={"[pq]": "category"})
    assert list(zip(cells_of(dataset, 0), cells_of(dataset, 2), strict=True)) == cells


def test_a_quoted_line_break_late_in_a_long_file():
    dataset = table("kind,x\n" + "plain,1.5\n" * 500_000 + ('"two\n' + "long" * 99 + 'lines",2.5\n') * 12_000)
    assert (len(dataset), dataset.views["features"][-1, 1]) == (512_000, 2.5)


@pytest.mark.parametrize("header", ["a,b,label\n", ""])
def test_a_bar_in_every_label_is_no_separator(header):
    dataset = table(header + "1.5,2.5,Action|Comedy\n0.5,-1.5,Drama|Crime\n" * 15, label=-1)
    assert (dataset.widths, set(dataset.labels)) == ({"features": 2}, {"Action|Comedy", "Drama|Crime"})


def test_columns_can_be_grouped_by_hand():
    dataset = table(CLEAN, columns={"first": "*_0", "second": ["AUDIO_1"]})
    assert dataset.columns == {"first": ["text_0", "audio_0"], "second": ["audio_1"]}


def test_a_parquet_column_of_vectors_is_a_modality():
    pd.DataFrame({"id": [4, 5], "clip": [[1.0, 2.0], None], "age": [3, 4]}).to_parquet("x.parquet")
    np.testing.assert_equal(
        read("x.parquet").views, {"clip": [[1, 2], [np.nan, np.nan]], "other": [[3], [4]]}
    )
