"""Reports as single HTML files with pictures. They need the optional extra `plot`."""

from perfwatch.report.html.check import render_check
from perfwatch.report.html.dashboard import render_dashboard
from perfwatch.report.html.page import require_plotly
from perfwatch.report.html.ranking import render_ranks

__all__ = ["render_check", "render_dashboard", "render_ranks", "require_plotly"]
