# Save as .github/workflows/bias-audit.yml, beside an auditnb.toml that names the model.
name: Bias audit

on: [pull_request]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check out the base branch
        uses: actions/checkout@v7
        with:
          ref: ${{ github.base_ref }}
          path: base
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15" # ONNX models require 3.14.
      # A repository variable: git+URL of your copy of auditnb, or the path of its wheel.
      - run: pip install "$AUDITNB"
        env:
          AUDITNB: ${{ vars.AUDITNB_SOURCE }}
      # To block regressions only, remove --gate from this step.
      - name: Audit the model of the pull request
        run: auditnb audit --gate -o audit --junit audit/junit.xml --markdown audit/summary.md
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('audit/summary.md') != '' }}
        run: cat audit/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Compare it with the model of the base branch
        if: ${{ !cancelled() && hashFiles('audit/audit.json') != '' && hashFiles('base/auditnb.toml') != '' }}
        run: |
          (cd base && auditnb audit -o ../base-audit)
          auditnb diff base-audit audit --gate -o audit
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: bias-audit
          path: audit
