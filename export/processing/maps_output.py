"""A maps file and what is saved beside it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import StorageError
from ...core.maps import Maps
from ...storage.additions import require_replaceable
from ...storage.capture_reader import Capture
from ...storage.files import remove_files, require_writable
from ...storage.maps_file import write_maps
from ...storage.outside.sources import IMAGE_SUFFIXES
from ...storage.side_files import beside
from ..folders import require_all_writable
from .pictures import PICTURE_FILES, TIFF_FILES, draw_pictures, save_tiffs, write_pictures

EXTRA_FILES = {"pictures": PICTURE_FILES, "tiff": TIFF_FILES}


@dataclass(frozen=True)
class MapsOutput:
    path: Path
    pictures: bool = True
    tiff: bool = False

    @property
    def folders(self) -> dict[str, Path]:
        wanted = {"pictures": self.pictures, "tiff": self.tiff}
        return {name: beside(self.path, f"-{name}") for name in wanted if wanted[name]}

    def require_room(self, overwrite: bool, source: Path | None = None) -> None:
        """Refuse now what would be refused after the fit. The input is never replaced."""
        require_writable(self.path, overwrite=True)
        if self.path.suffix.lower() in (*IMAGE_SUFFIXES, ".npy"):
            raise StorageError(f"Maps are HDF5, not {self.path.suffix}.", "End the name in .h5.")
        if source and self.path.exists() and self.path.samefile(source):
            raise StorageError(f"{self.path} is the input itself.", "Give the maps another name.")
        require_writable(self.path, overwrite)
        require_replaceable(self.path)
        self.require_room_for_extras(overwrite)

    def require_room_for_extras(self, overwrite: bool) -> None:
        for kind, folder in self.folders.items():
            require_all_writable(folder, EXTRA_FILES[kind], overwrite)

    def remove_extras(self) -> None:
        """Remove the pictures and TIFFs of maps that are gone, but no file of the user's."""
        for kind, names in EXTRA_FILES.items():
            remove_files(*(beside(self.path, f"-{kind}") / name for name in names))

    def save(self, maps: Maps, capture: Capture | None, overwrite: bool) -> None:
        """Save the maps, and then their extras. The pictures are drawn meanwhile."""
        with ThreadPoolExecutor(1, "stokeslab-pictures") as thread:
            pictures = thread.submit(self._draw, maps, capture)
            write_maps(self.path, maps, overwrite)
        if overwrite:
            self.remove_extras()
        self._write_extras(maps, pictures.result())

    def save_extras(self, maps: Maps, capture: Capture | None, replaced: bool) -> None:
        """Save the pictures and TIFFs. If older maps were `replaced`, theirs do not stay."""
        if replaced:
            self.remove_extras()
        self._write_extras(maps, self._draw(maps, capture))

    def _draw(self, maps: Maps, capture: Capture | None) -> dict[str, bytes]:
        return draw_pictures(maps, capture) if self.pictures else {}

    def _write_extras(self, maps: Maps, pictures: dict[str, bytes]) -> None:
        if self.tiff:
            save_tiffs(maps, self.folders["tiff"])
        if self.pictures:
            write_pictures(pictures, self.folders["pictures"], overwrite=False)
