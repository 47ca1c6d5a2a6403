# book/build.py runs the notebooks, then builds a copy of the sources in _build/source with these
# settings. It adds the path of MathJax, and the papers' values as substitutions.
title: soesn
author: the soesn authors
copyright: "2027"

execute:
  execute_notebooks: "off"

bibtex_bibfiles:
  - book/references.bib

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath, substitution]

latex:
  use_jupyterbook_latex: false

sphinx:
  config:
    # Jupyter Book's own list, less Thebe, which needs the network.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - builder.citations
      - builder.ranking
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: author_year
    bibtex_reference_style: author_year
    copybutton_prompt_is_regexp: true
    copybutton_prompt_text: '>>> |\.\.\. '
    copybutton_selector: ':not(.output) > div.highlight pre'
    default_role: literal
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
      use_download_button: true
    myst_heading_anchors: 3
    # Or each parameter of a dataclass would show its full type, such as collections.abc.Sequence.
    napoleon_attr_annotations: false
    napoleon_use_ivar: true
    # Parameters that share a description would each repeat it.
    napoleon_use_param: false
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_merge_streams: true
    # Figures carry the papers' numbers, not Sphinx's.
    numfig: false
    # Keeps the trailing underscore of fitted attributes.
    strip_signature_backslash: true
    toc_object_entries_show_parents: hide
