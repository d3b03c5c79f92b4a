# `make docs` reads this. The sidebar is the reading order, and every notebook must be in it once.
# A pattern takes the notebooks that no earlier one took. tools/search.py ranks pages by section.
project:
  type: website
  render: ["**/*.qmd"]
  resources: [katex/, files/]

format:
  html:
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-citations-smart
    theme: default
    css: styles.css
    include-in-header:
      text: <script src="/site.js"></script><script src="/search.js"></script>
    toc: true
    toc-depth: 3
    code-overflow: wrap
    highlight-style: github
    html-math-method: { method: katex, url: /katex/ }
    grid: { sidebar-width: 280px, body-width: 960px, margin-width: 200px }

website:
  title: bandit-functionals
  page-navigation: true
  search: false # search.js takes its place
  sidebar:
    style: docked
    search: false
    collapse-level: 2
    contents:
      - { text: Overview and install, href: index.ipynb }
      - section: Tutorials
        contents: [guide/10*, guide/12*, guide/19*, guide/16*, guide/14*, "guide/1[0-6]*"]
      - { section: Reference, contents: [guide/2*] }
      - section: Further reading
        contents:
          - { section: Extending the library, contents: [guide/1*] }
          - { section: Benchmarks, contents: [guide/*] }
          - section: Theory
            contents:
              - theory/00*
              - { section: What can be done, contents: ["theory/0[1-4]*"] }
              - { section: What cannot, contents: ["theory/0[5-9]*"] }
              - { section: Where the paper's bounds give way, contents: ["theory/1[0-3]*"] }
              - { section: Completing the table, contents: ["theory/1[4-9]*"] }
              - { section: Labelling every arm, contents: [theory/3*] }
              - { section: Proof in practice, contents: [theory/2*] }
              - { section: Appendices, contents: [theory/*] }
          - section: Internals
            contents:
              - section: How the intervals work
                contents:
                  - intervals/00*
                  - { section: The model, contents: ["model/[!23]*"] }
                  - { section: From the likelihood, contents: ["intervals/[!234]*"] }
                  - { section: From the ladder, contents: [intervals/2*] }
                  - { section: From bets, contents: [intervals/4*] }
                  - { section: Two systems, contents: [model/3*, intervals/3*] }
                  - { section: Recorded tables, contents: [analysis/*] }
              - section: How the pulls are chosen
                contents:
                  - policies/01*
                  - { section: The paper's methods, contents: [policies/0*] }
                  - { section: A population, contents: ["policies/[12]*"] }
                  - { section: The ladder's working model, contents: [model/2*] }
                  - { section: Maximum and minimum, contents: [policies/3*] }
                  - { section: Finite pools, contents: [policies/4*] }
                  - { section: Two systems, contents: [policies/6*] }
                  - { section: The certified method, contents: [policies/5*] }
                  - policies/*
              - { section: Labelling, contents: [thresholding/*] }
              - { section: Entry points, contents: [0*] }
              - { section: Core, contents: [core/*] }
              - { section: Running, contents: [running/*] }
              - { section: Reading, contents: [reading/*] }
              - { section: Plots, contents: [plots/*] }
              - { section: Command line, contents: [cli/*] }
          - section: The project
            contents:
              - { text: Changelog, href: ../CHANGELOG.md }
              - { text: Contributing, href: ../CONTRIBUTING.md }
