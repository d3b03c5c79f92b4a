# `make docs` reads this. The sidebar is the reading order, and every notebook must be in it once.
project:
  type: website
  resources: [katex/, files/]

format:
  html:
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-citations-smart
    theme: default
    css: styles.css
    toc: true
    toc-depth: 3
    code-overflow: wrap
    highlight-style: github
    html-math-method: { method: katex, url: /katex/ }
    grid: { sidebar-width: 300px, body-width: 920px, margin-width: 220px }

website:
  title: bandit-functionals
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - { text: Overview, href: index.ipynb }
      - { section: Tutorials, contents: [guide/1*] }
      - { section: Look-up, contents: [guide/2*] }
      - { section: Benchmarks, contents: [guide/3*, guide/4*] }
      - section: Theory
        contents:
          - theory/00*
          - { section: What can be done, contents: ["theory/0[1-4]*"] }
          - { section: What cannot, contents: ["theory/0[5-9]*"] }
          - { section: Where the paper's bounds give way, contents: ["theory/1[0-3]*"] }
          - { section: Completing the table, contents: ["theory/1[4-9]*"] }
          - { section: Labelling every arm, contents: [theory/3*] }
          - { section: Proof in practice, contents: [theory/2*] }
          - { section: Appendices, contents: [theory/4*] }
      - section: How the intervals work
        contents:
          - intervals/00*
          - { section: The model, contents: ["model/[01]*"] }
          - { section: Intervals from the likelihood, contents: ["intervals/0[1-9]*", intervals/1*] }
          - { section: Intervals from the ladder, contents: [intervals/2*] }
          - { section: Intervals from bets, contents: [intervals/4*] }
          - { section: Two systems, contents: [model/3*, intervals/3*] }
          - { section: Recorded tables, contents: [analysis/*] }
      - section: How the pulls are chosen
        contents:
          - policies/01*
          - { section: The paper's methods, contents: ["policies/0[2-9]*"] }
          - { section: A population, contents: ["policies/[12]*"] }
          - { section: The ladder's working model, contents: [model/2*] }
          - { section: Maximum and minimum, contents: [policies/3*] }
          - { section: Finite pools, contents: [policies/4*] }
          - { section: Two systems, contents: [policies/6*] }
          - { section: The certified method, contents: [policies/5*] }
      - { section: Thresholding, contents: [thresholding/*] }
      - section: Internals
        contents:
          - { section: Entry points, contents: [0*] }
          - { section: Core, contents: [core/*] }
          - { section: Running, contents: [running/*] }
          - { section: Reading, contents: [reading/*] }
          - { section: Plots, contents: [plots/*] }
          - { section: Command line, contents: [cli/*] }
      - { text: Contributing, href: ../CONTRIBUTING.md }
      - { text: Changelog, href: ../CHANGELOG.md }
