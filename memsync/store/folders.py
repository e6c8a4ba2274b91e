"""What this device has read of each device's folder in the remote."""

from typing import Any

from memsync.store.state import State

Folder = dict[str, Any]  # from its manifest, with its git `tree`, and the `problem` that sets it aside


class Folders(dict[str, Folder]):
    """By device id. Its methods store each change."""

    def __init__(self, state: State) -> None:
        super().__init__(state.get("folders", {}))
        self._state = state

    def of(self, device: str) -> Folder:
        return self.get(device, {})

    def files(self, device: str) -> dict[str, str]:
        """The blob id of each file that has been taken in from a folder."""
        return dict(self._state.get(f"files/{device}", {}))

    def remember(self, device: str, folder: Folder, files: dict[str, str]) -> None:
        self[device] = folder
        self._state.set(f"files/{device}", files)
        self._save()

    def forget(self, device: str, problem: str = "", tried: str = "") -> None:
        """Nothing in this folder counts as read any more."""
        self[device] = self.of(device) | {"tree": "", "problem": problem, "tried": tried}
        self._state.unset(f"files/{device}")
        self._save()

    def remove(self, device: str) -> None:
        del self[device]
        self._save()

    def try_again(self) -> None:
        """Read the folders that were set aside once more, though they have not changed."""
        for folder in self.values():
            folder.pop("tried", None)
        self._save()

    def _save(self) -> None:
        self._state.set("folders", self)


def segment_id(blob: str) -> str:
    return blob[:12]


def segments_in(files: dict[str, str]) -> set[str]:
    return {segment_id(blob) for path, blob in files.items() if path.endswith(".jsonl")}
