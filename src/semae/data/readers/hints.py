"""What the user, or a fitted model, says about an input's layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from semae.core.errors import SemaeError, check_choice, listed
from semae.data.column_type import ColumnType, Types, key
from semae.data.readers.roles import FAULTS, MAYBE_LABEL, ROLE_BY_NAME, bare, is_label_like
from semae.data.recipe import Recipe

ROLES = ("label", "id", "group", "split")
OPTIONS = ("modalities", *ROLES, "ignore", "types", "columns", "samples", "sheet", "encoders")
TYPES = ("number", "category", "boolean", "time", "date", "vector", "text", "image", "audio", "video")


@dataclass(frozen=True)
class Hints:
    modalities: Any = None
    label: str | int | None = None
    id: str | int | None = None
    group: str | int | None = None
    split: str | int | None = None
    ignore: Any = None  # names or patterns
    types: Mapping[Any, str] | None = None  # name or pattern -> one of TYPES, or a time's format
    columns: Mapping[str, Any] | None = None  # modality -> names or patterns
    samples: str | None = None  # "rows" or "columns"
    sheet: str | None = None
    encoders: Any = None  # a preset, or modality or kind -> a model's name, a folder or a callable
    # The presets that suit the model to be fitted, where the input has no labels and where it has.
    presets: tuple[str, str] = field(default=("default", "default"), compare=False)
    # The rest comes from a fitted model.
    widths: Mapping[str, int] | None = None
    known_columns: Mapping[str, list[str]] = field(default_factory=dict)
    known_types: Types = field(default_factory=dict)
    known_recipes: Mapping[str, Recipe] = field(default_factory=dict)
    known_id: str | None = None
    unused: Sequence[str] = ()
    only: str | None = None  # the one modality that will be used, so that no other is encoded

    def __post_init__(self) -> None:
        check_choice("samples", self.samples, [None, "rows", "columns"])
        for name, shape in (("types", "{column: type}"), ("columns", "{modality: [columns]}")):
            if not isinstance(getattr(self, name) or {}, Mapping):
                raise SemaeError(f"The {name} option takes {shape}, not {getattr(self, name)!r}.")
        for name, kind in (self.types or {}).items():
            if "%" not in str(kind):
                check_choice(f"The type of {name!r}", kind, TYPES)
        if self.modalities is not None:
            object.__setattr__(self, "modalities", as_list(self.modalities))
        object.__setattr__(self, "ignore", as_list(self.ignore))

    @classmethod
    def of(cls, options: dict[str, Any]) -> Hints:
        if unknown := [name for name in options if name not in OPTIONS]:
            raise SemaeError(f"There is no option {listed(unknown)}; there are {listed(OPTIONS)}.")
        return cls(**options)

    def named(self) -> dict[str, str]:
        return {role: str(getattr(self, role)) for role in ROLES if getattr(self, role) is not None}

    def among(self, names: list[str]) -> Hints:
        """With a table's column names in place of positions."""
        roles: dict[str, Any] = {role: name_at(name, names) for role, name in self.named().items()}
        types = {name_at(name, names): kind for name, kind in (self.types or {}).items()}
        return replace(self, ignore=[name_at(name, names) for name in self.ignore], types=types, **roles)

    def wants(self, modality: str) -> bool:
        if self.modalities is None:
            return key(modality) not in map(key, self.unused) or self.is_modality(modality)
        return key(modality) in map(key, self.modalities)

    def ignores(self, name: str) -> bool:
        return bool(self.ignore) and any(fits(name, pattern) for pattern in self.ignore)

    def is_modality(self, name: str) -> bool:
        return key(name) in map(key, [*(self.modalities or []), *(self.widths or [])])

    def role(self, name: str, values: Any = None) -> str | None:
        """The role of an array or column, or "unused". Without `values`, only its name can give it one."""
        role = self.role_in_training(name, values)
        # A fitted model needs only ids, so new rows may leave their labels blank.
        return "unused" if self.widths and role not in (None, "id") else role

    def role_in_training(self, name: str, values: Any = None) -> str | None:
        if self.ignores(name):
            return "unused"
        if key(name) in self.claimed:
            return self.claimed[key(name)]
        word = bare(name)
        if values is not None and word in MAYBE_LABEL and self.label is None and is_label_like(values):
            return "label"
        if values is not None and word in FAULTS and not is_label_like(values):
            return None
        role = ROLE_BY_NAME.get(word)
        return "unused" if role and role in self.named() else role

    @cached_property
    def claimed(self) -> dict[str, str | None]:
        """The names that options or the model have given a role, or made a feature."""
        groups = [*(self.columns or {}).values(), *self.known_columns.values()]
        groups += [[recipe.column for recipe in self.known_recipes.values()]]
        groups += [self.modalities, list(self.widths or []), list(self.types or [])]
        features = dict.fromkeys(key(name) for group in groups for name in as_list(group))
        return features | {key(name): role for role, name in reversed(self.named().items())}

    def type_of(self, name: str) -> ColumnType | None:
        """As the types option has it. A whole name comes before a pattern."""
        if not self.types:
            return None
        given = {key(pattern): kind for pattern, kind in self.types.items()}
        kind = given.get(key(name)) or next((given[one] for one in given if fits(name, one)), None)
        if kind is None:
            return None
        return ColumnType("time", kind) if "%" in kind else ColumnType("time" if kind == "date" else kind)

    def is_text(self, name: str) -> bool:
        """Whether a column's cells are names, even if they look like numbers."""
        return (
            bool(self.role(name))
            or self.type_of(name) == ColumnType("category")
            or key(name) in self.categories
        )

    @cached_property
    def categories(self) -> set[str]:
        return {
            key(columns[place])
            for name, columns in self.known_columns.items()
            for place, kind in self.known_types.get(name, {}).items()
            if kind.name == "category"
        }

    def check_used(self, tables: list[list[str]], arrays: list[str]) -> None:
        """Each name in `types` and `ignore` must stand for something in the input."""
        for option, others in (("types", []), ("ignore", arrays)):
            for given in getattr(self, option) or ():
                places = [(others, given), *((names, name_at(given, names)) for names in tables)]
                if not any(fits(name, pattern) for names, pattern in places for name in names):
                    there = [*others, *(name for names in tables for name in names)]
                    raise SemaeError(
                        f"the {option} option names {given!r}, which is no column"
                        + (f"; there are {listed(there)}." if there else ": this is not a table.")
                    )


def name_at(given: Any, names: list[str]) -> Any:
    """A column may be given by its position, such as -1 for the last, unless one bears that name."""
    if not key(given).removeprefix("-").isdecimal() or key(given) in map(key, names):
        return given
    return names[int(given)] if -len(names) <= int(given) < len(names) else given


def as_list(given: Any) -> list[Any]:
    return [] if given is None else [given] if isinstance(given, str | int) else list(given)


def fits(name: str, pattern: Any) -> bool:
    return key(name) == key(pattern) or fnmatchcase(key(name), key(pattern))
