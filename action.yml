name: Conclave
description: Run Conclave's checks or its code review, with the gate settings of the base branch
branding: {icon: check-circle, color: gray-dark}

inputs:
  command:
    description: pre-merge, quality-audit, code-review, or the name of a saved sequence
    default: pre-merge
  base:
    description: The branch to compare with, and to take the config from. By default, the pull request's target.
    default: ${{ github.base_ref || github.event.merge_group.base_ref }}
  sarif:
    description: The file to write the findings to, as SARIF
    default: ''
  args:
    description: More arguments for conclave, one on each line
    default: ''
  working-directory:
    description: The project's directory
    default: .

# Inputs reach the scripts only as environment variables, so that a branch name is never parsed as shell code.
runs:
  using: composite
  steps:
    - id: setup
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/deploy/action/setup.sh"

    - id: cache
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.setup.outputs.directory }}
        key: ${{ steps.setup.outputs.key }}

    # setup-go changes PATH for later steps, so it must not replace the Go that the project's tests use.
    - if: steps.cache.outputs.cache-hit != 'true' && steps.setup.outputs.has-go != 'true'
      uses: actions/setup-go@v7
      with:
        go-version: '1.27'
        cache: false

    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        BINARY_DIRECTORY: ${{ steps.setup.outputs.directory }}
        CGO_ENABLED: '0'
        GOFLAGS: -buildvcs=false
        GOTOOLCHAIN: auto
        GOWORK: 'off'
      run: go build -C "$GITHUB_ACTION_PATH" -ldflags '-s -w' -o "$BINARY_DIRECTORY/" .

    # The binary is saved before the project's tests run, because they could modify it.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.setup.outputs.directory }}
        key: ${{ steps.setup.outputs.key }}

    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: bash "$GITHUB_ACTION_PATH/deploy/action/run.sh"
