"""Animators and tweens for the map, with the clips that they play."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import Problem
from ...formats import safe_names
from ...formats.gltf.document import Animation, Channel
from ...formats.map import map_file
from ...formats.map.models import AnimatorClips
from ...motion.arrays import Floats
from ...motion.clocks import Transition
from ...motion.key_reduction import CurveGroup, keys_within
from ...motion.settings import Values
from ...progress import finish
from ..animators.collect import bone_channel
from ..animators.curves import Signals
from ..animators.mixer import Mixer
from ..animators.model import Animator, AnimatorSetup, Clock, PropertyBlend, ScalarProperty, Tween
from ..blender import actions, rna
from ..clips import playback
from ..clips.clip_jobs import ClipJob
from ..clips.clip_library import Clip
from ..clips.sampled_clip import morph_paths, sample_clip
from ..pipeline.scene_motion import SceneMotion
from ..stored import settings as stored
from ..stored.timeline import SAME_FRAME, Timeline, merged
from .animation_pointer import Pointer
from .gltf_channels import ChannelWriter, subjects_of
from .node_map import Nodes

_PATHS = {"location": "translation", "rotation": "rotation", "scale": "scale"}

# A runtime blends at any time, and lines from frame to frame would cut the corners of a curve.
_STEPS = 4

# In percent of weight, or in seconds a second of speed.
_UNSEEN = 1e-4


def _finer(times: Floats) -> Floats:
    places = np.arange((len(times) - 1) * _STEPS + 1) / _STEPS
    return np.interp(places, np.arange(len(times)), times)


def _timing(change: Transition) -> Values:
    return {
        "startSeconds": change.start,
        "durationSeconds": change.duration,
        "easing": change.easing,
    }


class AnimatorExport:
    def __init__(
        self,
        scene: Any,
        animated: AnimatorSetup,
        timeline: Timeline,
        nodes: Nodes,
        pointers: Sequence[Pointer],
    ) -> None:
        self._scene, self._timeline, self._nodes = scene, timeline, nodes
        self._pointers = {source: one for one in pointers for source in one.sources}
        self._animated, self._mixer = animated, Mixer(scene, timeline)
        self._skeletons = {one.obj: one for one in animated.pose_blends}
        self._tracks: dict[Any, list[PropertyBlend]] = defaultdict(list)
        self._players: dict[Any, dict[Animator | Tween, None]] = defaultdict(dict)
        for track in animated.property_blends:
            for obj in dict.fromkeys(track.objects):
                self._tracks[obj].append(track)
        tweens = [tween for track in animated.property_blends for tween in track.tweens]
        for one in sorted(animated.animators, key=lambda one: one.number):
            self._players[one.obj][one] = None
        for tween in sorted(tweens, key=lambda tween: tween.number):
            self._players[tween.obj][replace(tween, change=replace(tween.change, to=()))] = None

    def _morph(self, track: PropertyBlend) -> int | None:
        """The morph target that a track is the weight of."""
        obj = track.objects[0]
        if obj.type != "MESH" or track.owner != obj.data.shape_keys:
            return None
        paths = morph_paths(obj)
        return paths.index(track.path) if track.path in paths else None

    def _pointer(self, track: PropertyBlend, obj: Any) -> str | None:
        """What a track animates in the GLB."""
        bone, channel = bone_channel(track.path) or ("", track.path)
        node = self._nodes.bones.get(obj, {}).get(bone) if bone else self._nodes.objects.get(obj)
        if pointer := self._pointers.get((track.owner, track.path)):
            return pointer.path
        if node is not None and track.owner == obj and rna.is_transform(channel):
            return f"/nodes/{node}/{_PATHS[channel.removeprefix('delta_').partition('_')[0]]}"
        return None if node is None or self._morph(track) is None else f"/nodes/{node}/weights"

    def lost(self) -> list[Problem]:
        """The properties that glTF cannot carry. Those of constraints and springs show in poses."""
        return [
            Problem(obj.name, None, f'glTF cannot carry "{track.label}"', is_error=False)
            for obj, tracks in self._tracks.items()
            for track in tracks
            if not (self._pointer(track, obj) or stored.is_setting(track.path))
            and "constraints[" not in track.path
        ]

    def cause(self, obj: Any) -> str:
        """The same for objects whose animators and tweens can share their clips."""
        plays = [(one.number, one.label, one.action.name) for one in self._animators(obj)]
        tracks = [
            (one.label, [t.change.to for t in one.tweens]) for one in self._tracks.get(obj, ())
        ]
        return repr((plays, tracks)) if obj in self._players else ""

    def _animators(self, obj: Any) -> list[Animator]:
        return [one for one in self._players.get(obj, ()) if isinstance(one, Animator)]

    def _tracks_of(self, player: Animator | Tween) -> list[PropertyBlend]:
        """With all else that works on them left out."""
        found = []
        for track in self._tracks.get(player.obj, ()):
            parts = tuple(part for part in track.parts if part.animator == player)
            tweens = tuple(
                replace(one, change=replace(one.change, start=-1, duration=0))
                for one in track.tweens
                if isinstance(player, Tween)
                and (one.obj, one.number) == (player.obj, player.number)
            )
            found += [replace(track, parts=parts, tweens=tweens)] if parts or tweens else []
        return found

    def _alone(self, player: Animator | Tween) -> AnimatorSetup:
        """A tween at its end, or an animator at full weight, playing once from time 0."""
        tracks = self._tracks_of(player)
        if isinstance(player, Tween):
            return AnimatorSetup(property_blends=tracks)
        clock = Clock(0, replace(player.clock.speed, constant=1), False, None, "")
        solo = replace(player, weight=replace(player.weight, constant=100), fades=(), clock=clock)

        def only(one: Any) -> Any:
            parts = (replace(part, animator=solo) for part in one.parts if part.animator == player)
            return replace(one, parts=tuple(parts))

        skeletons = [only(self._skeletons[player.obj])] if player.obj in self._skeletons else []
        return AnimatorSetup([one for one in skeletons if one.parts], list(map(only, tracks)))

    def _frames(self, player: Animator | Tween) -> tuple[Timeline, Floats]:
        timeline = replace(self._timeline, end=self._timeline.start, loop=False)
        if isinstance(player, Tween):
            return timeline, timeline.frames()
        timeline = replace(timeline, end=timeline.start + self._mixer.length(player) * timeline.fps)
        keys = np.concatenate([take.key_frames() for take in actions.slots_of(player.action)])
        keys = timeline.start + (keys - player.first) / timeline.remap
        return timeline, merged(
            _finer(timeline.frames()), keys[(keys > timeline.start) & (keys < timeline.end)]
        )

    def _record(self, player: Animator | Tween, gltf: Any) -> tuple[Floats, list[Channel]]:
        obj, alone, (timeline, frames) = player.obj, self._alone(player), self._frames(player)
        bones, always = (
            self._nodes.bones.get(obj, {}),
            {self._pointer(t, obj) for t in alone.property_blends},
        )
        for skeleton in alone.pose_blends:
            keyed = self._mixer.poses(skeleton, np.zeros(1))[2].any(axis=(0, 2))
            own = [
                bones[name]
                for name, is_keyed in zip(skeleton.bones, keyed, strict=True)
                if is_keyed and name in bones
            ]
            always |= {f"/nodes/{node}/{path}" for node in own for path in _PATHS.values()}
        rigs = {rig: one for rig, one in self._nodes.bones.items() if rig in (obj, obj.parent)}
        nodes = replace(self._nodes, objects={obj: self._nodes.objects[obj]}, bones=rigs)
        pointers = [one for one in dict.fromkeys(self._pointers.values()) if one.path in always]
        job, subjects = ClipJob("", None, timeline, frames), subjects_of(nodes, pointers)
        clip = finish(sample_clip(self._scene, job, SceneMotion(animators=alone), subjects))
        # Bones that follow the keyed ones through constraints are part of the clip.
        following = set(bones.values()) if alone.pose_blends else set()
        return clip.seconds, [
            one
            for one in ChannelWriter(clip, gltf, nodes, always).channels(pointers)
            if one.pointer in always or (one.node in following and len(one.values) > 1)
        ]

    def _keyed_players(self, objects: Sequence[Any]) -> dict[Any, Animator | Tween]:
        players = (
            (place, one) for place, obj in enumerate(objects) for one in self._players.get(obj, ())
        )
        return {(place, type(one), one.number): one for place, one in players}

    def sources(self, objects: Sequence[Any], gltf: Any, taken: Sequence[str]) -> AnimatorClips:
        """For the objects of a prop. `taken` are the names of its other clips."""
        players, unique = self._keyed_players(objects), safe_names.Unique(taken)
        if not players:
            return {}
        with playback.playing(self._scene, Clip("", {})):
            return {
                key: Animation(
                    unique(one.label) if isinstance(one, Animator) else "", *self._record(one, gltf)
                )
                for key, one in players.items()
            }

    def _series(self, number: ScalarProperty, key: str) -> Values:
        """A setting, and if it has keys or a driver, points to join by lines."""
        if number.constant is not None:
            return {key: number.constant}
        signals, timeline = Signals(self._scene, self._timeline), self._timeline
        times = _finer(signals.breaks(number, np.array([0, timeline.length])))
        times = np.union1d(times, times[1:] - SAME_FRAME / 10)  # A step keeps its edge.
        values = signals.values([number], times)[:, 0]
        curve = CurveGroup(np.zeros(1, int), slice(0, 1), values[:, None, None])
        bends = keys_within(times, curve, np.array(_UNSEEN))[:, 0]
        points = np.column_stack([times, values])[bends].round(6).tolist()
        return {key: points[0][1], f"{key}Keys": points}

    def _animator_entry(self, animator: Animator, source: Animation) -> Values:
        clock = animator.clock
        entry: Values = {"clip": source.name, "priority": animator.priority}
        entry |= self._series(animator.weight, "weight")
        entry["clock"] = {"startSeconds": clock.start} | self._series(clock.speed, "speed")
        entry["clock"] |= {"loop": clock.loop} | ({"name": clock.name} if clock.name else {})
        entry["clock"] |= {} if clock.stop is None else {"stopSeconds": clock.stop}
        fades = [_timing(fade) | {"weight": fade.to[0]} for fade in animator.fades]
        morphs = [one for one in map(self._morph, self._tracks_of(animator)) if one is not None]
        return entry | {
            key: one for key, one in (("fades", fades), ("morphTargets", morphs)) if one
        }

    def _tween_entries(self, tween: Tween, source: Animation) -> list[Values]:
        morph = self._morph(self._tracks_of(tween)[0])
        return [
            {
                "pointer": one.pointer + ("" if morph is None else f"/{morph}"),
                "to": one.values[0, slice(None) if morph is None else [morph]].round(6).tolist(),
            }
            | _timing(tween.change)
            for one in source.channels
        ]

    def entries(self, objects: Sequence[Any], sources: AnimatorClips) -> Values:
        """A prop's keys in the map. `sources` are as its model has them."""
        found: dict[str, list[Values]] = defaultdict(list)
        for key, player in self._keyed_players(objects).items():
            if isinstance(player, Tween):
                found["tweens"] += self._tween_entries(player, sources[key])
            elif sources[key].channels:
                found["animators"].append(self._animator_entry(player, sources[key]))
        return map_file.rounded({key: one for key, one in found.items() if one})
