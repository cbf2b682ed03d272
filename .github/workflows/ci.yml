name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.x"]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the last release's examples are run against today's output
      - uses: actions/checkout@v4
        with:
          repository: json-schema-org/JSON-Schema-Test-Suite
          ref: 44401e0c046704b476ec9d2e2fccdaee618f259d
          path: json-schema-suite
          sparse-checkout-cone-mode: false
          sparse-checkout: |
            /remotes/
            /tests/draft7/
            /tests/draft2020-12/
      - name: Make the suite the corpus
        run: |
          mkdir "$RUNNER_TEMP/corpus"
          mv json-schema-suite "$RUNNER_TEMP/corpus"
          echo "CODEGEN_CORPUS=$RUNNER_TEMP/corpus" >> "$GITHUB_ENV"
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
