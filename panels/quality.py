"""This module draws the quality report, under the list of clips."""

from bpy.types import Context, UILayout

from ..addon.scene.clips.quality_report import ClipQuality
from ..operators.base import counted
from ..operators.quality import quality_reports
from .base import Panel, draw_note
from .clips import highlighted_clip

# A longer list of clips with faults ends with a count of the rest.
_MOST_CLIPS = 6


def _draw_clip(layout: UILayout, context: Context, quality: ClipQuality, only_bad: bool) -> None:
    """Draw a clip's name, and a button for each remark that goes to its frame."""
    column = layout.box().column(align=True)
    draw_note(column, context, quality.name, "ERROR" if quality.is_bad else "CHECKMARK")
    for remark in quality.remarks():
        if remark.is_bad or not only_bad:
            row = column.row(align=True)
            row.alert, row.enabled = remark.is_bad, remark.finding.spring is not None
            button = row.operator("swaykit.show_frame", text=remark.text, translate=False)
            button.clip, button.frame = quality.listed_name, remark.finding.frame


class SWAYKIT_PT_quality(Panel):
    bl_label = "Quality"
    bl_parent_id = "SWAYKIT_PT_clips"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: Context) -> None:
        report = quality_reports.get(context.scene.session_uid, {})
        if bad := sum(quality.is_bad for quality in report.values()):
            self.layout.label(text=counted(bad, "clip"), icon="ERROR")

    def draw(self, context: Context) -> None:
        layout, report = self.layout, quality_reports.get(context.scene.session_uid, {})
        layout.operator("swaykit.check_quality", icon="FILE_REFRESH")
        if not report:
            return
        name = highlighted_clip(context).name if context.scene.swaykit.clips else ""
        shown = report.get(name) or (next(iter(report.values())) if len(report) == 1 else None)
        if shown:
            _draw_clip(layout, context, shown, only_bad=False)
        bad = [quality for quality in report.values() if quality.is_bad and quality is not shown]
        for quality in bad[:_MOST_CLIPS]:
            _draw_clip(layout, context, quality, only_bad=True)
        if bad[_MOST_CLIPS:]:
            layout.label(text=f"And {len(bad) - _MOST_CLIPS} more")
        draw_note(layout, context, "As of the last check, bake or export")
