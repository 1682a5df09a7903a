"""How a modality's features are made from raw text, images or sound."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from semae.core.state import Storable

# What an encoder takes from each source.
KINDS = {"text": "text", "image": "image", "audio": "audio", "frames": "image", "sound": "audio"}
CALLABLE = "callable"  # in place of a revision


@dataclass
class Recipe(Storable):
    column: str
    source: str  # one of KINDS; a video has "frames" and "sound"
    model: str  # a name on the hub, a folder, or a callable's name
    revision: str  # a commit, or a checksum of the folder's files
    settings: dict[str, Any] = field(default_factory=dict)  # preprocessing and pooling
    _function: ClassVar[Callable[..., Any] | None] = None  # set on an instance, and never saved

    @property
    def kind(self) -> str:
        return KINDS[self.source]

    @property
    def essence(self) -> list[Any]:
        """Everything that decides the features. A folder may move."""
        name = self.model if self.revision == CALLABLE else ""
        return [self.source, name, self.revision, sorted(self.settings.items())]

    def __str__(self) -> str:
        return self.model if self.revision == CALLABLE else f"{self.model}@{self.revision[:7]}"
