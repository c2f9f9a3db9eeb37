"""Sphinx's settings for the book, which must open from a disk without a network."""

project = html_title = "Graph fraud detection"
language = "en_GB"
extensions = ["myst_nb"]
source_suffix = {".md": "myst-nb", ".ipynb": "myst-nb"}
exclude_patterns = ["_static"]

myst_enable_extensions = ["dollarmath", "deflist"]
myst_heading_anchors = 4
myst_dmath_double_inline = True
nb_execution_mode = "off"
nb_render_image_options = {"width": "100%"}  # a scaled image links to its file

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["book.css"]
html_copy_source = html_show_copyright = html_show_sphinx = False
html_theme_options: dict = {"top_of_page_buttons": []}
mathjax_path = "tex-svg.js"
mathjax3_config = {"options": {"enableMenu": False}}  # whose items would load more files
