"""What one recipe's file has held, kept beside it for rollback.

The file itself says which is current. The list is written before it, and entries past the current one are
ignored, so there is no moment at which a kill or a power cut could leave the two at odds.
"""

import contextlib
import glob
import hashlib
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.daemon.models import shadow_path
from edge.files.writing import write_atomically
from edge.model.model import Model
from edge.model.recipe import read_recipe
from edge.terms.errors import TilegateError

KEPT = 10
FORMAT = 1


class Version(msgspec.Struct, frozen=True):
    digest: str
    """Of the file's bytes."""
    model: str
    name: str = ""
    """The name of the file that was pushed."""
    who: str = ""
    at_s: int = 0


class _List(msgspec.Struct):
    format: int
    versions: list[Version]


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class Versions:
    def __init__(self, target: Path) -> None:
        self.target = target
        self.folder = target.parent / "versions" / target.name
        self._list = self.folder / "list.json"
        self.earlier = self._read_list()
        """Oldest first."""
        self.current: Version | None = None
        """None if the file is missing or does not load."""
        with contextlib.suppress(FileNotFoundError, TilegateError):
            self._content = target.read_bytes()
            digest = digest_of(self._content)
            places = [place for place, version in enumerate(self.earlier) if version.digest == digest]
            if places:
                self.current, self.earlier = self.earlier[places[-1]], self.earlier[: places[-1]]
                return
            bundle = read_recipe(target).bundle
            model = Model(bundle).model_id if bundle else ""
            if self.earlier and self.earlier[-1].model == model:  # An operator has changed its settings.
                self.current = replace(self.earlier.pop(), digest=digest)
            else:  # It was installed, or copied by hand.
                self.current = Version(digest, model, at_s=int(target.stat().st_mtime))

    def path(self, digest: str) -> Path:
        return self.folder / f"{digest}.tilegate"

    def stage(self, content: bytes) -> Path:
        """Puts a model where the daemon can read it, and changes nothing else."""
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path := self.path(digest_of(content)), content)
        return path

    def advance(self, content: bytes, model: str, name: str, who: str) -> None:
        if self.current and self.current.digest == digest_of(content):
            return
        new = Version(digest_of(content), model, name, who, int(time.time()))
        self._become(new, [*self.earlier, *([self.current] if self.current else [])], content)

    def retreat(self) -> None:
        self._become(self.earlier[-1], self.earlier[:-1], self.path(self.earlier[-1].digest).read_bytes())

    def retire(self) -> None:
        if self.current:
            self.stage(self._content)
            self.earlier, self.current = [*self.earlier, self.current], None
            self._write_list(self.earlier)
        self.target.unlink()

    def tidy(self) -> None:
        """Deletes refused and forgotten models, and the drafts of a push that was killed."""
        shadow = shadow_path(self.target)
        digests = [version.digest for version in (*self.earlier, self.current) if version]
        digests += [digest_of(shadow.read_bytes())] if shadow.exists() else []
        stale = set(self.folder.glob("*")) - {self._list, *map(self.path, digests)}
        for file in (self.target, shadow):
            stale.update(file.parent.glob(f".{glob.escape(file.name)}.*.tmp"))
        for path in stale:
            path.unlink(missing_ok=True)

    def _become(self, version: Version, earlier: list[Version], content: bytes) -> None:
        if self.current:
            self.stage(self._content)
        # Holds for the file both as it is and as it is about to be.
        bridge = [*self.earlier, *([self.current] if self.current else [])]
        self._write_list(bridge if len(earlier) < len(self.earlier) else [*bridge, version])
        write_atomically(self.target, content)
        self.current, self.earlier, self._content = version, earlier[-KEPT:], content
        self._write_list([*self.earlier, version])

    def _read_list(self) -> list[Version]:
        try:
            found = msgspec.json.decode(self._list.read_bytes(), type=_List)
        except (FileNotFoundError, msgspec.DecodeError):
            return []  # A damaged list costs the way back, and must not bar the way forward.
        if found.format > FORMAT:
            raise TilegateError(f"{self._list} was written by a later tilegate. Upgrade tilegate.")
        return found.versions

    def _write_list(self, versions: list[Version]) -> None:
        write_atomically(self._list, msgspec.json.encode(_List(FORMAT, versions)))
