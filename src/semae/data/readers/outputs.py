"""Where a result may be written without harming its inputs."""

from collections.abc import Sequence
from pathlib import Path

from semae.core import storage
from semae.core.errors import SemaeError
from semae.data.readers.listing import is_read_in_folder


def check_output(output: Path | None, inputs: Sequence[Path]) -> None:
    if output is not None:
        check_spares_inputs(output, inputs)
        storage.check_spares_models(output)


def check_spares_inputs(output: Path, inputs: Sequence[Path]) -> None:
    """Links count as what they point to, and also as what a folder would show under their own name."""
    names = {output.resolve(), output.parent.resolve() / output.name}
    for given in inputs:
        members = filter(is_read_in_folder, given.iterdir()) if given.is_dir() else [given]
        if output.is_file() and any(member.exists() and output.samefile(member) for member in members):
            raise SemaeError(f"{output} is among the inputs; write the result somewhere else.")
        if given.is_dir() and any(
            name.parent == given.resolve() and is_read_in_folder(name) for name in names
        ):
            raise SemaeError(
                f"{output} would be read as a modality of {given} the next time; write it somewhere else."
            )
