"""The modalities and columns that a model was fitted on, and new data brought into that form."""

from dataclasses import dataclass, field, replace
from typing import Any

from semae.core.errors import SemaeError, listed, reading
from semae.core.state import Storable
from semae.data.column_type import key
from semae.data.dataset import Dataset
from semae.data.encoders.table import TableEncoder
from semae.data.readers.assemble import UNKNOWN
from semae.data.readers.hints import Hints
from semae.data.recipe import Recipe
from semae.data.splits import Split

# What the readers call a lone matrix that came without a name.
UNNAMED = {"features", "view0"}


@dataclass
class Schema(Storable):
    widths: dict[str, int]  # before encoding
    columns: dict[str, list[str]]
    # Modalities and columns of the training input that were no features. Finding them again is no mistake.
    unused: list[str]
    steps: dict[str, int]
    encoders: dict[str, TableEncoder] = field(default_factory=dict)
    id_column: str | None = None
    recipes: dict[str, Recipe] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset) -> Schema:
        """Fits an encoder for each modality that came from a table."""
        columns = {name: names for name, names in dataset.columns.items() if name in dataset.views}
        steps = {name: count for name, count in dataset.steps.items() if name in dataset.views}
        encoders = {
            name: TableEncoder.fit(view, dataset.types[name], dataset.column_names(name))
            for name, view in dataset.views.items()
            if name in dataset.types
        }
        roles = dict(dataset.notes.get("roles", {}))
        id_column = roles.pop("id", None)
        unused = [*dataset.notes.get("left_aside", {}), *roles.values()]
        recipes = {name: dataset.embedded[name][0] for name in dataset.views if name in dataset.embedded}
        return cls(dataset.widths, columns, unused, steps, encoders, id_column, recipes)

    @property
    def encoded_widths(self) -> dict[str, int]:
        return self.widths | {name: encoder.width for name, encoder in self.encoders.items()}

    @property
    def mixed(self) -> list[str]:
        """The modalities whose features are not simply their columns."""
        return [name for name, encoder in self.encoders.items() if encoder.scales is not None]

    def encoder(self, name: str) -> TableEncoder:
        return self.encoders.get(name) or TableEncoder.passing(self.widths[name])

    def facts(self) -> dict[str, Any]:
        """What became of each column that is not a plain number."""
        described = {}
        for name in self.mixed:
            encoder = self.encoders[name]
            for place in sorted(set(range(self.widths[name])) - set(encoder.numbers.tolist())):
                parts = [part.description for part in encoder.parts if part.column == place]
                column = self.columns[name][place] if name in self.columns else f"{name}[{place}]"
                described[column] = ", ".join(parts) or "no feature"
        return {"encoded": described} if described else {}

    def hints(self, **given: Any) -> Hints:
        types = {name: encoder.types for name, encoder in self.encoders.items()}
        known: dict[str, Any] = {
            "known_columns": self.columns,
            "known_types": types,
            "known_recipes": self.recipes,
            "known_id": self.id_column,
        }
        return Hints(widths=self.widths, unused=self.unused, **(known | given))

    def conform(self, dataset: Dataset, need_all: bool) -> Dataset:
        """With the model's modalities, columns and types, in its order."""
        dataset = self.regrouped(dataset)
        given = {key(name): name for name in dataset.views}
        known = {key(name) for name in [*self.widths, *self.unused]}
        if unknown := [name for lowered, name in given.items() if lowered not in known]:
            if len(given) == len(self.widths) == 1 and unknown[0] in UNNAMED:
                given = {key(next(iter(self.widths))): unknown[0]}
            else:
                raise SemaeError(
                    f"{dataset.source}: unknown modality {listed(unknown)}; "
                    f"the model has {listed(self.widths)}."
                )
        missing = [name for name in self.widths if key(name) not in given]
        if missing and (need_all or len(missing) == len(self.widths)):
            raise SemaeError(f"{dataset.source}: modality {listed(missing)} is missing; this model needs it.")
        views, types = {}, {}
        for name in (name for name in self.widths if name not in missing):
            own = given[key(name)]
            ordered = self.ordered(dataset, own, name)
            views[name] = ordered.views[own]
            if ordered.types.get(own) or name in self.encoders:
                with reading(dataset.source):
                    views[name], types[name] = self.encoder(name).recast(
                        views[name],
                        ordered.types.get(own, {}),
                        self.columns.get(name) or ordered.column_names(own),
                    )
        columns = {name: self.columns[name] for name in views if name in self.columns}
        return replace(dataset, views=views, columns=columns, types=types)

    def regrouped(self, dataset: Dataset) -> Dataset:
        """A table that was read without the model may have its columns in other modalities."""
        named = [name for name in dataset.views if name in dataset.columns]
        if not self.columns or all(self.columns.get(name) == dataset.columns[name] for name in named):
            return dataset
        places = {
            key(one): (name, place) for name in named for place, one in enumerate(dataset.columns[name])
        }
        own = [key(one) for columns in self.columns.values() for one in columns]
        # Between the files of a folder, names may repeat.
        if len(places) < sum(len(dataset.columns[name]) for name in named) or len(set(own)) < len(own):
            return dataset
        found = {
            name: [places[key(one)] for one in columns if key(one) in places]
            for name, columns in self.columns.items()
        }
        found = {name: columns for name, columns in found.items() if columns}
        # A modality may be left out, but a misspelt one must not pass for that.
        emptied = (
            named
            if len(found) == len(self.columns)
            else [one for one in named if set(map(key, dataset.columns[one])) <= set(own)]
        )
        return dataset.rebuilt(
            {name: [] for name in emptied if name in self.columns or name not in self.widths} | found
        )

    def unknown_columns(self, dataset: Dataset) -> list[str]:
        aside = [name for name, reason in dataset.notes.get("left_aside", {}).items() if reason == UNKNOWN]
        if self.columns.keys() != self.widths.keys() or dataset.columns == self.columns:
            return aside
        known = set(map(key, [*self.unused, *(one for columns in self.columns.values() for one in columns)]))
        given = [
            one for name in dataset.views if key(name) not in known for one in dataset.columns.get(name, ())
        ]
        return aside + [one for one in given if key(one) not in known]

    def ordered(self, dataset: Dataset, given: str, name: str) -> Dataset:
        width, where = dataset.widths[given], f"{dataset.source}: modality {name!r}"
        if name in self.columns and dataset.columns.get(given, self.columns[name]) != self.columns[name]:
            position = {key(column): index for index, column in enumerate(dataset.columns[given])}
            if lacking := [column for column in self.columns[name] if key(column) not in position]:
                raise SemaeError(f"{where} lacks column {listed(lacking, 5)}.{set_aside(dataset)}")
            order = [position[key(column)] for column in self.columns[name]]
            return dataset.rebuilt({given: [(given, one) for one in order]})
        if name in self.recipes and given in dataset.embedded:
            used, own = dataset.embedded[given][0], self.recipes[name]
            if used.essence != own.essence:
                raise SemaeError(
                    f"{where} was encoded by {used}, and the model's by {own}. Pass the raw rows."
                )
        if name in self.steps and (steps := dataset.steps.get(given, self.steps[name])) != self.steps[name]:
            raise SemaeError(f"{where} has {steps} steps; the model expects {self.steps[name]}.")
        if width != self.widths[name]:
            raise SemaeError(
                f"{where} has width {width}; the model expects {self.widths[name]}.{set_aside(dataset)}"
            )
        return dataset

    def encode(self, dataset: Dataset) -> Dataset:
        """Features from a dataset that conforms."""
        if not self.encoders:
            return dataset
        views = {
            name: self.encoders[name](view, dataset.types[name]) if name in self.encoders else view
            for name, view in dataset.views.items()
        }
        columns = {name: names for name, names in dataset.columns.items() if name not in self.mixed}
        return replace(dataset, views=views, columns=columns, types={})

    def encode_split(self, split: Split) -> Split:
        parts = {name: part for name, part in vars(split).items() if isinstance(part, Dataset)}
        encoded: dict[str, Any] = {
            name: self.encode(self.conform(part, False)) for name, part in parts.items()
        }
        return replace(split, **encoded)


def set_aside(dataset: Dataset) -> str:
    """For an error's message: what a reading without the model took for something else."""
    names = [*dataset.notes.get("roles", {}).values(), *dataset.notes.get("left_aside", {})]
    return f" Not read as features: {listed(names, 5)}." * bool(names)
