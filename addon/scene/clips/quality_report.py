"""This module judges simulated clips: penetration, time at a limit, and jumps between clips."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import Problem
from ...formats.files import Json
from ..springs.quality_meter import Finding, QualityMeter
from .clip_jobs import ClipJob

# A penetration or a jump is bad if it is more than this share of the longest chain.
_BAD_DEPTH, _BAD_JUMP = 0.08, 0.03
# Springs that are at a limit for more than this share of a clip, and this long, look held.
_BAD_SHARE, _BAD_SECONDS = 0.5, 0.5


@dataclass(frozen=True)
class Remark:
    """A `Remark` is one line of the report on a clip."""

    text: str
    finding: Finding
    is_bad: bool


def _to_json(finding: Finding, unit: str) -> Json:
    obj, bone = finding.spring or (None, None)
    place = {"frame": round(finding.frame, 3) if obj else None, "object": obj, "bone": bone or None}
    return {unit: round(finding.amount, 4)} | place


@dataclass(frozen=True)
class ClipQuality:
    """A `ClipQuality` says how good the springs of one clip, or of the timeline, are."""

    name: str
    listed_name: str
    """This is the clip's name in the clip list, or "" for the timeline."""
    seconds: float
    longest_chain: float
    penetration: Finding | None
    """This is in meters. It is None if no spring has a collider."""
    limit: Finding
    """This is in seconds."""
    jumps: dict[str, Finding]
    """These are in meters, by the name of each clip that was simulated too and can follow."""

    def remarks(self) -> list[Remark]:
        """Return a line on the deepest penetration, the time at a limit, and the worst jump."""
        remarks = []
        if depth := self.penetration:
            is_bad = depth.amount > _BAD_DEPTH * self.longest_chain
            remarks.append(Remark(f"{depth.amount * 100:.1f} cm into a collider", depth, is_bad))
        is_bad = self.limit.amount > max(_BAD_SHARE * self.seconds, _BAD_SECONDS)
        remarks.append(Remark(f"{self.limit.amount:.2f} s at Max Angle", self.limit, is_bad))
        if self.jumps:
            name, jump = max(self.jumps.items(), key=lambda pair: pair[1].amount)
            is_bad = jump.amount > _BAD_JUMP * self.longest_chain
            remarks.append(Remark(f'{jump.amount * 100:.1f} cm jump to "{name}"', jump, is_bad))
        return remarks

    @property
    def is_bad(self) -> bool:
        return any(remark.is_bad for remark in self.remarks())

    def warnings(self) -> list[Problem]:
        problems = []
        for remark in self.remarks():
            if remark.is_bad and remark.finding.spring:
                obj, bone = remark.finding.spring
                text = f'{remark.text}: see "{bone or obj}" at frame {remark.finding.frame:g}'
                problems.append(Problem(self.name, None, text, is_error=False, kind="Clip"))
        return problems

    def to_json(self) -> Json:
        return {
            "penetration": self.penetration and _to_json(self.penetration, "meters"),
            "atLimit": _to_json(self.limit, "seconds"),
            "jumps": [{"to": name} | _to_json(jump, "meters") for name, jump in self.jumps.items()],
        }


def judge(measured: Sequence[tuple[ClipJob, QualityMeter]]) -> dict[str, ClipQuality]:
    """Return the quality of each job that has springs, by the job's name."""
    measured = [(job, meter) for job, meter in measured if meter.longest_chain]
    report = {}
    for job, meter in measured:
        limit, meets = meter.limit(job.frames), job.leads_into
        jumps = {
            other.name: meter.jump_to(follower, job.timeline.end)
            for other, follower in measured
            if (job.timeline.loops if other is job else other.listed_name in meets)
        }
        seconds = Finding(limit.amount * job.timeline.length, limit.frame, limit.spring)
        names, length = (job.name, job.listed_name), job.timeline.length
        report[job.name] = ClipQuality(
            *names, length, meter.longest_chain, meter.penetration, seconds, jumps
        )
    return report
