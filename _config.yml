title: Same Predictions, Same Representations?
author: the softmax-geometry contributors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, src, tests, "**.ipynb_checkpoints"]
bibtex_bibfiles: [book/reference/references.bib]

execute:
  execute_notebooks: "off"  # outputs are stored, and nbval holds them to the code

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  baseurl: ""  # where the site is published; citations use it
  use_multitoc_numbering: false

latex:
  latex_engine: xelatex
  latex_documents:
    targetname: same-predictions.tex
    theme: manual  # Jupyter Book's own class needs a gigabyte more of fonts

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
    - softmax_geometry.book.printing
    - softmax_geometry.book.redirects
    - softmax_geometry.book.theme
    - softmax_geometry.book.ledger.extension
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    html_context: {default_mode: auto}
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_static_path: [book/_static]
    html_theme_options:
      navbar_persistent: []  # or the theme shows two search bars
      use_download_button: true
    latex_elements:
      extraclassoptions: openany
      papersize: a4paper
      preamble: |
        \newenvironment{sphinxVerbatimInput}{}{}
        \newenvironment{sphinxVerbatimOutput}{}{}
        \makeatletter\AtBeginDocument{\spx@image@maxheight=.75\textheight}\makeatother  % room for a caption
        \renewcommand{\thepart}{}\renewcommand{\partname}{}  % the parts' titles have their numbers
      tableofcontents: '\renewcommand{\contentsname}{Contents}\sphinxtableofcontents'
      fvset: '\fvset{fontsize=\scriptsize}'
    latex_domain_indices: false
    myst_heading_anchors: 3
    napoleon_attr_annotations: false
    napoleon_use_param: false
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_mime_priority_overrides: [[latex, text/html, 25]]  # after images, before plain text
