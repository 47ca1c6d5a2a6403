# Needs Settings > Pages > Source set to "GitHub Actions".
name: Publish the book

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      SOESN_CACHE: ${{ github.workspace }}/_build/downloads
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Restore the datasets
        id: restore
        uses: actions/cache/restore@v5
        with:
          path: _build/downloads
          # A prefix: it finds the latest cache that was saved for this catalogue.
          key: datasets-${{ hashFiles('soesn/datasets/public/catalogue.py') }}-
          restore-keys: datasets-${{ hashFiles('soesn/datasets/public/catalogue.py') }}-
      - name: Download what is missing and build the site
        timeout-minutes: 50
        run: make publish
      # After a failure too, so that the next run goes on with a download that was throttled.
      - name: Save the datasets, if any file is new
        if: >-
          !cancelled() && hashFiles('_build/downloads/**') != '' &&
          !endsWith(steps.restore.outputs.cache-matched-key, hashFiles('_build/downloads/**'))
        uses: actions/cache/save@v5
        with:
          path: _build/downloads
          key: ${{ steps.restore.outputs.cache-primary-key }}${{ hashFiles('_build/downloads/**') }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - uses: actions/upload-artifact@v5
        with:
          name: notebooks
          path: _build/html/_sources/**/*.ipynb

  # Colab opens a notebook only from a branch. Each run replaces this one.
  colab:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: notebooks
      - name: Push the executed notebooks
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet
          git add .
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --quiet --message="The notebooks of $GITHUB_SHA"
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" HEAD:refs/heads/executed-notebooks

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
