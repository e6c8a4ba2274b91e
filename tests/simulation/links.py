"""Steps in which links come and go, and a cloud drive meddles. None of it is an edit."""

import shutil

from tests.simulation.device import read_lines

LINK_STEPS = {"link": 4, "drop_link": 4, "link_files": 3, "evict": 3}


class LinkSteps:
    def stored(self, device):
        """A skill's folder, and where a dotfiles tool has moved it to."""
        self.sync(device)
        _, path, _ = self.pick(device, "skill")
        if not path or path.parent.is_symlink() or not (path.parent / "SKILL.md").exists():
            return None, None
        kept = device.home / "dotfiles" / self.token()[2:] / "skills" / path.parent.name
        kept.parent.mkdir(parents=True)
        return path.parent, path.parent.rename(kept)

    def meanwhile(self, device):
        other = self.rng.choice([each for each in self.devices if each is not device])
        self.add(other, kinds="skill")
        self.sync(other)
        self.sync(device)

    def link(self, device):
        folder, kept = self.stored(device)
        if folder:
            folder.symlink_to(kept)
        return folder, kept

    def drop_link(self, device):
        folder, kept = self.link(device)
        if folder:
            self.sync(device)
        if folder and folder.is_symlink():
            folder.unlink()
            self.sync(device)
            self.meanwhile(device)
            assert not folder.exists(), f"{folder} was switched off and is back"
            folder.symlink_to(kept)
            if f"skill/{folder.name}/SKILL.md" in self.ledger.removed_files:  # so this installs it again
                for item in device.items():
                    if item.startswith(f"skill/{folder.name}/"):
                        self.take_for_new(device, item, device.tokens(item))
            self.sync(device)

    def link_files(self, device):
        """As stow does. Afterwards they are files again, so that a later delete is one."""
        folder, kept = self.stored(device)
        if folder:
            folder.mkdir()
            for file in kept.iterdir():
                (folder / file.name).symlink_to(file)
            self.meanwhile(device)
            for link in [each for each in folder.glob("*") if each.is_symlink()]:
                link.unlink()
                shutil.copy(kept / link.name, link)
            self.must(device)  # until a sync has seen that, a delete looks like the removal of a link

    def evict(self, device):
        """For a while a file is only in the cloud, or only there as a conflict copy."""
        self.sync(device)
        item, path, lines = self.pick(device, ("note", "skill"))
        if item:
            conflict = f"{path.stem}.sync-conflict-20260101-120000-{self.token()[2:]}.md"
            away = path.rename(path.with_name(self.rng.choice([f".{path.name}.icloud", conflict])))
            self.meanwhile(device)
            assert read_lines(item, path) is None and read_lines(item, away) == lines
            away.rename(path)
