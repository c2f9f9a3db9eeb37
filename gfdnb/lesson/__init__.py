"""What a lesson calls: check the parameters, show and save results, mark exercises."""

lazy from gfdnb._utils.libraries import NO_DGL, import_dgl
lazy from gfdnb.lesson.display import interact, plain, say, show_code
lazy from gfdnb.lesson.lesson import Lesson
lazy from gfdnb.lesson.stopping import load_ipython_extension
lazy from gfdnb.studies.profiling import measure

__all__ = ["NO_DGL", "Lesson", "import_dgl", "interact", "measure", "plain", "say", "show_code"]
