"""JSON Lines as a Table. Arrow's parser has no limits, so it gets only input whose shape is known."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from semae.core.errors import SemaeError
from semae.core.limits import MAX_ROW_BYTES, MAX_SPARSE_CELLS, check_nesting_depth, check_size, read_lines
from semae.data.readers.hints import Hints
from semae.data.readers.in_memory import from_arrow, from_records
from semae.data.readers.record_shape import RecordShape
from semae.data.readers.table import Table

MIN_CHUNK_BYTES, MAX_CHUNK_BYTES = 2**17, 2**23
NON_WHITESPACE = re.compile(r"\S")
ARROW_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError)


def read_json_lines(path: Path, hints: Hints) -> Table:
    check_size("the table", path.stat().st_size)
    with path.open("rb") as file:
        try:
            return from_arrow(pa.concat_tables(list(parse_chunks(file)), promote_options="permissive"))
        except ARROW_ERRORS:  # a key's values are of several types, or a line is not JSON
            file.seek(0)
            records: list[dict[str, Any]] = []
            line_number = 1
            while chunk := read_chunk(file, MAX_CHUNK_BYTES):
                records += parse_records(chunk, line_number)
                line_number += chunk.count(b"\n")
            return from_records(records)


def read_chunk(file: IO[bytes], min_bytes: int) -> bytes:
    """It ends after an object. Where objects span lines, only their last line is unindented and ends in }."""
    lines = read_lines(file)
    chunk = bytearray(file.read(min_bytes) + next(lines, b""))
    for line in lines:
        chunk += line
        if (line.rstrip().endswith(b"}") and not line[:1].isspace()) or len(chunk) > MAX_ROW_BYTES:
            break
    return bytes(chunk)


def parse_chunks(file: IO[bytes]) -> Iterator[pa.Table]:
    """A chunk that fits the schema so far is safe to parse. Any other is first measured in Python."""
    shape, schema, chunk_bytes, first_line_number = RecordShape(), pa.schema([]), MIN_CHUNK_BYTES, 1
    while chunk := read_chunk(file, chunk_bytes):
        table, line_count = None, chunk.count(b"\n")
        if len(schema) and line_count * shape.column_count < MAX_SPARSE_CELLS / 10:
            with suppress(*ARROW_ERRORS):
                table = parse_table(chunk, schema)
        if table is not None:
            filled_count = sum(len(column) - column.null_count for column in table.columns)
            is_nested = shape.column_count > table.num_columns
            shape.add_known_records(len(table), chunk.count(b":") if is_nested else filled_count)
            chunk_bytes = min(2 * chunk_bytes, MAX_CHUNK_BYTES)
        elif chunk_bytes > MIN_CHUNK_BYTES:  # again in small chunks, most of which will fit
            file.seek(-len(chunk), io.SEEK_CUR)
            chunk_bytes = MIN_CHUNK_BYTES
            continue
        else:
            shape.add_records(parse_records(chunk, first_line_number))
            table = parse_table(chunk)
            if (chunk_schema := replace_timestamps(table.schema)) != table.schema:
                table = parse_table(chunk, chunk_schema)
            schema = pa.unify_schemas([schema, chunk_schema], promote_options="permissive")
        first_line_number += line_count
        yield table


def parse_table(chunk: bytes, schema: pa.Schema | None = None) -> pa.Table:
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    options = ParseOptions(schema, unexpected_field_behavior="infer" if schema is None else "error")
    # Two blocks use two threads, but Arrow cannot infer a struct that is null in one of them.
    block_size = len(chunk) // (1 if schema is None else 2) + 1
    return read_json(pa.BufferReader(chunk), ReadOptions(block_size=block_size), options)


def replace_timestamps(schema: pa.Schema) -> pa.Schema:
    """As strings, times keep their UTC offset."""
    return pa.schema(
        field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field for field in schema
    )


def parse_records(chunk: bytes, first_line_number: int) -> Iterator[dict[str, Any]]:
    text, decoder, end = chunk.decode("utf-8-sig"), json.JSONDecoder(), 0
    while match := NON_WHITESPACE.search(text, end):
        record, start = None, match.start()
        try:
            with suppress(ValueError):
                record, end = decoder.raw_decode(text, start)
        except RecursionError:
            check_nesting_depth(float("inf"))
        if not isinstance(record, dict):
            line_number, excerpt = first_line_number + text.count("\n", 0, start), text[start : start + 40]
            raise SemaeError(f"line {line_number} is not one JSON object: {excerpt.splitlines()[0]!r}.")
        yield record
