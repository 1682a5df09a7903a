"""The size of the table that nested records expand to, measured before it is allocated."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from semae.core.limits import MAX_COLUMNS, check_cell_count, check_column_count, check_nesting_depth

KeyPath = tuple[Any, ...]  # the keys from the record to a value, with None for each list on the way
CONTAINER_TYPES = {dict, list}


class RecordShape:
    """Every key becomes a column with a cell for each record, or for each item of the enclosing list."""

    def __init__(self) -> None:
        self.keys_by_path: defaultdict[KeyPath, set[Any]] = defaultdict(set)
        self.item_counts: Counter[KeyPath] = Counter()  # by the path of a list; () for the records
        self.filled_count = 0

    def add_records(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Raises a SemaeError if the table is then past a limit."""
        for record in records:
            self.item_counts[()] += 1
            self.add_object(record, ())
        self.check_limits()

    def add_known_records(self, record_count: int, filled_count: int) -> None:
        """For records that are known to have no new key."""
        self.item_counts[()] += record_count
        self.filled_count += filled_count
        self.check_limits()

    def check_limits(self) -> None:
        check_column_count(self.column_count)
        cell_count = sum(
            len(keys) * self.item_counts[get_list_path(path)] for path, keys in self.keys_by_path.items()
        )
        check_cell_count(f"the table of {self.column_count:,} distinct keys", cell_count, self.filled_count)

    @property
    def column_count(self) -> int:
        return sum(map(len, self.keys_by_path.values()))

    def add_object(self, values_by_key: Mapping[str, Any], path: KeyPath) -> None:
        (keys := self.keys_by_path[path]).update(values_by_key)
        self.filled_count += len(values_by_key)
        if max(len(keys), len(self.keys_by_path)) > MAX_COLUMNS:
            check_column_count(self.column_count)
        if not CONTAINER_TYPES.isdisjoint(map(type, values_by_key.values())):
            for key, value in values_by_key.items():
                if type(value) in CONTAINER_TYPES:
                    self.add_container(value, (*path, key))

    def add_container(self, container: dict[str, Any] | list[Any], path: KeyPath) -> None:
        check_nesting_depth(len(path) + 1)
        if isinstance(container, dict):
            self.add_object(container, path)
            return
        self.item_counts[item_path := (*path, None)] += len(container)
        # A list that starts with a number is a vector. A container later in it is a type error.
        if container and type(container[0]) not in (int, float):
            for item in container:
                if type(item) in CONTAINER_TYPES:
                    self.add_container(item, item_path)


def get_list_path(path: KeyPath) -> KeyPath:
    """The path of the items of the innermost list on `path`."""
    while path and path[-1] is not None:
        path = path[:-1]
    return path
