name: plangate
description: Plans a Terraform or OpenTofu pull request, comments, and blocks destroys until someone approves them.
branding:
  icon: shield
  color: red

inputs:
  command:
    description: What to do. One of plan, approve, apply and drift, or stacks and publish when you plan in a matrix, or environments to list those that a run has work in, or unlock and closed when you apply before the merge. The default is approve on issue_comment and pull_request_review, drift on schedule, and plan on any other event.
  key:
    description: The key that encrypts saved plans, from `plangate keygen`. The default is the environment variable PLANGATE_KEY. Without a key, nothing can be applied.
  dir:
    description: The directory of the stack to work on. By default plangate works on every affected stack.
  stacks:
    description: The names of the stacks to work on, one per line.
  environment:
    description: Work only on the stacks that have this `environment` in the configuration. `(none)` selects the stacks that have none.
  except:
    description: For the command `environments`, the environments to leave out of the output `others`, with spaces between them.
  install:
    description: Whether to install the version of the engine and of Terragrunt that each stack needs. mise must be on PATH.
    default: "false"
  all:
    description: Whether to also plan the stacks that the pull request does not affect.
    default: "false"
  jobs:
    description: How many stacks are planned or applied at once. By default the number of cores, from 2 to 8.
  shard:
    description: In a matrix job, set this to `matrix.shard`. The job then plans and uploads, and leaves the comment and the status to the publish job.
  shard-size:
    description: For the command `stacks`, the number of stacks in each shard (one job of the matrix). The default is 4.
  results:
    description: For the command `publish`, the results of the jobs in its `needs`. If any job failed or was cancelled, the status fails.
  refresh-only:
    description: For the command `drift`, whether to report every difference from the state, including those that an apply would not revert.
    default: "false"
  fail-on-drift:
    description: Whether drift fails the job. plangate opens an issue for the drift either way.
    default: "false"
  engine:
    description: tofu, terraform, terragrunt or a path. By default it is detected.
  config:
    description: The configuration file. By default .plangate.yml at the repository root.
  workspace:
    description: The workspace. The default is the stack's configured workspace, or else the selected workspace.
  var-files:
    description: Variable files, one per line, relative to the stack's directory.
  backend-config:
    description: Backend settings (KEY=VALUE) or files of them, one per line.
  engine-args:
    description: More arguments for the engine's plan, one per line.
  fail-on-block:
    description: Whether a plan that policy blocks fails the job. The status is red either way.
    default: "true"
  retention-days:
    description: How long the artifact is kept. By default the repository's setting.
  binary:
    description: A plangate binary to use, in place of the release or a build from source.
  token:
    description: The token for the comment, the status and the default branch's policy. plangate does not pass it to the engine.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, needs-approval, denied, stale, drifted or error.
    value: ${{ steps.finish.outputs.verdict || steps.run.outputs.verdict }}
  has-changes:
    description: true when apply would do anything, even if only to an output.
    value: ${{ steps.finish.outputs.has-changes || steps.run.outputs.has-changes }}
  add:
    description: The number of resources to add, replacements included.
    value: ${{ steps.finish.outputs.add || steps.run.outputs.add }}
  change:
    description: The number of resources to update in place.
    value: ${{ steps.finish.outputs.change || steps.run.outputs.change }}
  destroy:
    description: The number of resources to destroy, replacements included.
    value: ${{ steps.finish.outputs.destroy || steps.run.outputs.destroy }}
  replace:
    description: The number of resources to replace.
    value: ${{ steps.finish.outputs.replace || steps.run.outputs.replace }}
  import:
    description: The number of resources to import.
    value: ${{ steps.finish.outputs.import || steps.run.outputs.import }}
  move:
    description: The number of resources to move.
    value: ${{ steps.finish.outputs.move || steps.run.outputs.move }}
  forget:
    description: The number of resources to remove from the state.
    value: ${{ steps.finish.outputs.forget || steps.run.outputs.forget }}
  fingerprint:
    description: The fingerprint of a recovery plan that can be applied, or of the follow-up plans that wait.
    value: ${{ steps.finish.outputs.fingerprint || steps.run.outputs.fingerprint }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.run.outputs.report }}
  matrix:
    description: The matrix of shards, from the command `stacks`.
    value: ${{ steps.run.outputs.matrix }}
  shards:
    description: The number of shards, from the command `stacks`. Skip the matrix job when it is 0, because GitHub rejects an empty matrix.
    value: ${{ steps.run.outputs.shards }}
  environments:
    description: From the command `environments`, a JSON list of the environments that the run has work in.
    value: ${{ steps.run.outputs.environments }}
  others:
    description: The same list, without the environments in the input `except`.
    value: ${{ steps.run.outputs.others }}

runs:
  using: composite
  steps:
    - name: Get plangate
      id: get
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: exec "$ACTION_PATH/scripts/action/get"

    - name: Restore a build from source
      if: steps.get.outputs.build-key != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.get.outputs.binary }}
        key: ${{ steps.get.outputs.build-key }}

    - name: Build plangate
      id: build
      if: steps.get.outputs.build-key != ''
      shell: bash
      env:
        ACTION_PATH: ${{ github.action_path }}
        BINARY: ${{ steps.get.outputs.binary }}
      run: exec "$ACTION_PATH/scripts/action/build"

    # Saved now, since a blocked plan fails the job and code under review runs after this.
    - name: Save the build
      if: steps.build.outputs.built == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.get.outputs.binary }}
        key: ${{ steps.get.outputs.build-key }}

    # The steps `start`, `run` and `finish` are in src/commands/action. For a closed pull request,
    # `start` sets no output, and nothing after it runs.
    - name: Start
      id: start
      shell: bash
      env:
        BINARY: ${{ steps.get.outputs.binary }}
        PLANGATE_TOKEN: ${{ inputs.token }}
        PLANGATE_KEY: ${{ inputs.key || env.PLANGATE_KEY }}
        PLANGATE_INPUT_COMMAND: ${{ inputs.command }}
        PLANGATE_INPUT_SHARD: ${{ inputs.shard }}
      run: exec "$BINARY" action start

    - name: Download the reports of the shards
      if: steps.start.outputs.download != ''
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: ${{ steps.start.outputs.download }}
        path: ${{ steps.start.outputs.out }}

    - name: Run plangate
      id: run
      if: steps.start.outputs.out != ''
      shell: bash
      env:
        BINARY: ${{ steps.get.outputs.binary }}
        PLANGATE_TOKEN: ${{ inputs.token }}
        PLANGATE_KEY: ${{ inputs.key || env.PLANGATE_KEY }}
        PLANGATE_STEP_OUT: ${{ steps.start.outputs.out }}
        PLANGATE_INPUT_COMMAND: ${{ inputs.command }}
        PLANGATE_INPUT_SHARD: ${{ inputs.shard }}
        PLANGATE_INPUT_SHARD_SIZE: ${{ inputs.shard-size }}
        PLANGATE_INPUT_DIR: ${{ inputs.dir }}
        PLANGATE_INPUT_STACKS: ${{ inputs.stacks }}
        PLANGATE_INPUT_ENVIRONMENT: ${{ inputs.environment }}
        PLANGATE_INPUT_EXCEPT: ${{ inputs.except }}
        PLANGATE_INPUT_INSTALL: ${{ inputs.install }}
        PLANGATE_INPUT_ALL: ${{ inputs.all }}
        PLANGATE_INPUT_JOBS: ${{ inputs.jobs }}
        PLANGATE_INPUT_ENGINE: ${{ inputs.engine }}
        PLANGATE_INPUT_CONFIG: ${{ inputs.config }}
        PLANGATE_INPUT_WORKSPACE: ${{ inputs.workspace }}
        PLANGATE_INPUT_VAR_FILES: ${{ inputs.var-files }}
        PLANGATE_INPUT_BACKEND_CONFIG: ${{ inputs.backend-config }}
        PLANGATE_INPUT_ENGINE_ARGS: ${{ inputs.engine-args }}
        PLANGATE_INPUT_REFRESH_ONLY: ${{ inputs.refresh-only }}
        PLANGATE_INPUT_FAIL_ON_DRIFT: ${{ inputs.fail-on-drift }}
      run: exec "$BINARY" action run

    - name: Upload the report and the sealed plans
      id: upload
      if: ${{ !cancelled() && steps.run.outputs.upload != '' }}
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.run.outputs.artifact }}
        path: ${{ steps.run.outputs.upload }}
        if-no-files-found: error
        overwrite: true
        retention-days: ${{ inputs.retention-days }}

    # An apply writes nothing into that directory but sealed states.
    - name: Upload a state that the engine could not store
      if: always() && steps.start.outputs.unsaved-state != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.start.outputs.unsaved-state }}
        path: ${{ steps.start.outputs.out }}
        if-no-files-found: ignore

    - name: Publish the result
      id: finish
      if: always() && steps.start.outputs.out != ''
      shell: bash
      env:
        BINARY: ${{ steps.get.outputs.binary }}
        PLANGATE_TOKEN: ${{ inputs.token }}
        PLANGATE_STEP_OUT: ${{ steps.start.outputs.out }}
        PLANGATE_STEP_RUN: ${{ steps.run.outcome }}
        PLANGATE_STEP_UPLOAD: ${{ steps.upload.outcome }}
        PLANGATE_INPUT_COMMAND: ${{ inputs.command }}
        PLANGATE_INPUT_SHARD: ${{ inputs.shard }}
        PLANGATE_INPUT_CONFIG: ${{ inputs.config }}
        PLANGATE_INPUT_RESULTS: ${{ inputs.results }}
        PLANGATE_INPUT_FAIL_ON_BLOCK: ${{ inputs.fail-on-block }}
      run: exec "$BINARY" action finish
