name: portctl
description: Expose TCP and UDP ports on a Kubernetes ingress through its GitOps repo.

inputs:
  command:
    description: >-
      The command and its arguments, split at white space. No shell reads them, so quotes are plain characters.
      Without it, the action only puts portctl on PATH.
  args:
    description: More arguments, one on each line and taken as they are. Use it for text that has spaces or is not yours.
  repo:
    description: The GitOps repo's URL. The default is PORTCTL_REPO.
  branch:
    description: Its branch. The default is PORTCTL_BRANCH, else the remote's HEAD.
  file:
    description: The ingress file. The default is PORTCTL_FILE, else it is discovered.
  owner:
    description: The owner to act as. The default is PORTCTL_OWNER.
  token:
    description: The token for the repo. The default is PORTCTL_TOKEN.
  secret:
    description: A reservation's secret. The default is PORTCTL_SECRET.
  wait:
    description: '"true" makes the step last until the cluster has the change, and fail if it does not get it. It needs a kubeconfig.'
  summary:
    description: '"true" makes diff print Markdown, and add it to the summary of the job.'

outputs:
  port:
    description: The first port of a write.
    value: ${{ steps.run.outputs.port }}
  node-port:
    description: Its node port, if it is pinned.
    value: ${{ steps.run.outputs.node-port }}
  address:
    description: The HOST:PORT to dial for it, after a wait.
    value: ${{ steps.run.outputs.address }}
  secret:
    description: The secret from reserve, masked in logs.
    value: ${{ steps.run.outputs.secret }}
  commit:
    description: The commit that was pushed, or the tip if nothing changed.
    value: ${{ steps.run.outputs.commit }}
  provisional:
    description: '"true" if the change waits on a branch or in a pull request.'
    value: ${{ steps.run.outputs.provisional }}

runs:
  using: composite
  steps:
    - name: Build portctl
      shell: bash
      env:
        # The job's own Go settings are for another program.
        CGO_ENABLED: "0"
        GOARCH: ""
        GOFLAGS: -buildvcs=false -trimpath
        GOOS: ""
        GOTOOLCHAIN: auto
        GOWORK: "off"
      run: |
        if ! command -v go >/dev/null; then
          echo "::error::portctl is built from source, and go is not on PATH. Run actions/setup-go first."
          exit 1
        fi
        go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/portctl/" ./cmd/portctl
        echo "$RUNNER_TEMP/portctl" >>"$GITHUB_PATH"

    - name: Run portctl
      id: run
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_REPO: ${{ inputs.repo }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_OWNER: ${{ inputs.owner }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_SECRET: ${{ inputs.secret }}
        INPUT_WAIT: ${{ inputs.wait }}
        INPUT_SUMMARY: ${{ inputs.summary }}
      run: |
        mask() {
          local text=${1//\%/%25}
          text=${text//$'\r'/%0D}
          [[ -z $text ]] || printf '::add-mask::%s\n' "${text//$'\n'/%0A}"
        }
        mask "$INPUT_TOKEN"
        mask "$INPUT_SECRET"
        for name in REPO BRANCH FILE OWNER TOKEN SECRET; do
          input=INPUT_$name
          [[ -z ${!input} ]] || export "PORTCTL_$name=${!input}"
        done

        # read reports the end of its input as a failure.
        IFS=$' \t\r\n' read -r -d '' -a argv <<<"$INPUT_COMMAND" || true
        while IFS= read -r line; do
          line=${line%$'\r'}
          [[ -z $line ]] || argv+=("$line")
        done <<<"$INPUT_ARGS"

        [[ -n ${argv[0]-} ]] || exit 0
        [[ -z $INPUT_WAIT || $INPUT_WAIT == false ]] || argv+=("--wait=$INPUT_WAIT")

        case ${INPUT_SUMMARY:-false}:${argv[0]} in
          false:*) ;;
          true:diff)
            portctl "${argv[@]}" --output=markdown | tee -a "$GITHUB_STEP_SUMMARY"
            exit
            ;;
          *)
            echo "::error::The input summary takes true or false, and goes only with the command diff."
            exit 2
            ;;
        esac

        case ${argv[0]} in
          check) exec portctl --output=github "${argv[@]}" ;;
          list | ingresses | status | diff | log | refresh | lb | version | help) exec portctl "${argv[@]}" ;;
        esac

        # A write's output may hold a secret, so it is never printed, and its format is not the caller's to choose.
        # One that landed and is not live fails, and still has its result.
        code=0
        result=$(portctl "${argv[@]}" --output=env) || code=$?
        while IFS='=' read -r name value; do
          case $name in
            PORTCTL_RESULT_PORT) name=port ;;
            PORTCTL_RESULT_NODE_PORT) name=node-port ;;
            PORTCTL_RESULT_ADDRESS) name=address ;;
            PORTCTL_RESULT_SECRET) name=secret && mask "$value" ;;
            PORTCTL_RESULT_COMMIT) name=commit ;;
            PORTCTL_RESULT_PROVISIONAL) name=provisional ;;
            *) continue ;;
          esac
          echo "$name=$value" >>"$GITHUB_OUTPUT"
        done <<<"$result"
        exit "$code"
