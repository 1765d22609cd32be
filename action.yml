name: orefval review
description: Review what a pull request does to oref's answers, and keep one comment on it up to date.
inputs:
  arguments:
    description: More arguments for `orefval review`, such as `--seconds 120`. Spaces part them.
    default: ""
  token:
    description: The token that writes the comment. The pull request's code is not given it.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Refuse an event that would run a fork's code with the repository's rights
      if: github.event_name != 'pull_request' && github.event_name != 'workflow_run'
      shell: bash
      run: |
        echo "::error::Use this action on pull_request, and on workflow_run for the comments of forks."
        exit 2

    - if: github.event_name == 'pull_request'
      uses: actions/checkout@v4
      with: { fetch-depth: 2, persist-credentials: false }
    - if: github.event_name == 'pull_request'
      uses: actions/setup-python@v5
      id: python
      with: { python-version: "3.12", update-environment: false }
    - name: Install
      if: github.event_name == 'pull_request'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/orefval-venv"
        "$RUNNER_TEMP/orefval-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    # GitHub checks out the pull request merged into its base, so the first parent is that base.
    - name: Review
      id: review
      if: github.event_name == 'pull_request'
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        read -ra arguments <<<"$ARGUMENTS"
        status=0
        "$RUNNER_TEMP/orefval-venv/bin/orefval" review HEAD^1 HEAD --output "$RUNNER_TEMP/orefval" \
          ${arguments[@]+"${arguments[@]}"} || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        cat "$RUNNER_TEMP/orefval/comment.md" >>"$GITHUB_STEP_SUMMARY"
    # Only the comment is public. The other files may hold values from a corpus.
    - if: github.event_name == 'pull_request'
      uses: actions/upload-artifact@v4
      with: { name: orefval-comment, path: "${{ runner.temp }}/orefval/comment.md", overwrite: true }

    - if: github.event_name == 'workflow_run'
      uses: actions/download-artifact@v4
      with:
        name: orefval-comment
        path: ${{ runner.temp }}/orefval
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
    # A fork's run has a token that cannot write, so a workflow_run posts for it, and runs none of its code.
    - name: Comment
      if: >-
        github.event_name == 'workflow_run' ||
        (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]')
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        COMMIT: ${{ github.event.pull_request.head.sha || github.event.workflow_run.head_sha }}
        SOURCE: ${{ github.event.pull_request.head.repo.full_name || github.event.workflow_run.head_repository.full_name }}
      run: |
        mark='<!-- orefval review -->'
        body="$RUNNER_TEMP/orefval-body.md"
        { echo "$mark"; echo; head -c 62000 "$RUNNER_TEMP/orefval/comment.md"; echo; echo "Reviewed at $COMMIT."; } >"$body"
        # The number comes from GitHub and never from the artifact. A run for an older commit finds none.
        numbers=$(gh api --paginate "repos/$GITHUB_REPOSITORY/pulls" \
          --jq '.[] | select(.head.sha == env.COMMIT and .head.repo.full_name == env.SOURCE) | .number')
        for number in $numbers; do
          ours=$(MARK=$mark gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$number/comments" \
            --jq '.[] | select(.user.type == "Bot" and (.body | startswith(env.MARK))) | .id')
          if [ -n "$ours" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/${ours%%$'\n'*}" -F "body=@$body"
          else
            gh api --silent --method POST "repos/$GITHUB_REPOSITORY/issues/$number/comments" -F "body=@$body"
          fi
        done
    - name: Pass or fail
      if: github.event_name == 'pull_request'
      shell: bash
      env:
        STATUS: ${{ steps.review.outputs.status }}
      run: exit "$STATUS"
