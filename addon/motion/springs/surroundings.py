"""All that holds a batch's springs besides their joints: links, colliders and each other."""

import numpy as np

from ..arrays import Bools, Floats, join
from .blocks import Batch
from .bumps import bumping_pairs, bumps
from .collisions import Collisions, Memory, pairs_in
from .drive import Drive
from .forces import Forces
from .kinematics import Pose, animated_frames
from .links import Links, links_in
from .model import Springs
from .touches import Contacts, Motion, contacts_of
from .walls import Rows


class Surroundings:
    def __init__(self, batch: Batch, springs: Springs) -> None:
        self._batch = batch
        self._link_ends = links_in(batch, springs.links)
        self._bumping = bumping_pairs(batch, springs.use("bump"))
        self._pairs = pairs_in(batch, springs.colliders, self._link_ends)
        self._carriers = batch.slot_of[[collider.carrier for collider in springs.colliders]]
        self._links: Links | None = None
        self._collisions: Collisions | None = None
        self._memory: Memory | None = None

        self._minds = np.zeros((len(springs.colliders), batch.slots), bool)
        for pairs in self._pairs.values():
            self._minds[pairs.colliders, pairs.owners] = True

    def __bool__(self) -> bool:
        return bool(len(self._link_ends) or len(self._bumping) or self._pairs)

    def minding(self, colliders: Bools) -> Bools:
        """(steps, slots): the springs that meet any of some colliders (steps, colliders)."""
        return colliders @ self._minds

    def prepare(self, drive: Drive, forces: Forces) -> None:
        self._drive, self._forces = drive, forces
        animated = animated_frames(self._batch, drive)
        if len(self._link_ends):
            self._links = Links(self._link_ends, animated[..., :3, 3], forces)
        if self._pairs:
            self._collisions = Collisions(
                self._batch, self._pairs, self._carriers, drive, animated, forces
            )

    def remember(self, pose: Pose, index: int) -> None:
        """Note where the colliders are as a step ends."""
        if self._collisions:
            self._memory = self._collisions.memory(pose, index)

    def rows(
        self, pose: Pose, index: int, before: Floats, last: Motion | None
    ) -> tuple[Rows | None, Contacts | None]:
        """Every row for a pose, the contacts' first. `before` is where its points come from."""
        touches, parts = [], []
        if self._collisions:
            touches = self._collisions.touches(pose, index, before, self._memory if last else None)
        if len(self._bumping):
            touching, easing = bumps(
                self._bumping, self._batch.size, pose.tips, before, self._forces, index
            )
            if len(touching.gaps):
                touches.append(touching)
                parts.append(easing)
        if self._links:
            parts.append(self._links.rows(pose, index))
        contacts = None
        if touches:
            lengths = self._drive.lengths[index]
            contacts = contacts_of(join(touches), pose.points, lengths, self._forces, index, last)
            parts.insert(0, contacts.rows)
        return join(parts) if parts else None, contacts
