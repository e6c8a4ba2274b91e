"""What an import compares and copies."""

from typing import NamedTuple

from memsync.places.base import Place, Raw, Reading


class Unit(NamedTuple):
    """One item or whole skill, as one place holds it."""

    place: Place
    files: dict[str, tuple[Raw, Reading]]

    @property
    def digests(self) -> dict[str, str]:
        return {name: reading.content.digest for name, (_, reading) in self.files.items()}
