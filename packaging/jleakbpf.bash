# Completion of jleakbpf for bash. It works with or without the bash-completion package.

_jleakbpf_options_of() {
    local report='--output --top --objects --class --app --fail-on-leak'
    local trace="$report --duration --interval --max-objects --max-pause --max-cpu --no-surveys --frames"
    local choice='--match --namespace --pod --container --exclude-namespace --exclude-pod --exclude-container'

    case $1 in
    agent) echo "$choice --listen --token-file --data-dir --data-limit --top --max-objects --max-pause --max-cpu --no-surveys --class --app --frames" ;;
    --all) echo "$choice $trace --events" ;;
    list) echo --match ;;
    doctor) echo --pid --symbols ;;
    report) echo "$report" ;;
    heap) echo --pid --output --top ;;
    diff) echo --top --class --app ;;
    why) echo --output --top --class ;;
    whois) echo --queued ;;
    *) echo "$trace --pid --until-sure --all --events --symbols --usage --version" ;;
    esac
}

# An empty reply makes bash complete file names.
_jleakbpf() {
    local current=$2 previous=$3 commands='agent list doctor heap report diff whois why' command='' word choices=''

    COMPREPLY=()
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [ "$word" = -- ]; then
            [ "$previous" != -- ] || mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return
        fi
        [[ -n $command || " $commands --all " != *" $word "* ]] || command=$word
    done
    [ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    case $previous in
    -p | --pid) choices=$(pgrep -x java) ;;
    --frames) choices='java full' ;;
    -o | --output | --events | --symbols | --token-file | --data-dir) ;;
    -d | --duration | -i | --interval | --top | --max-objects | --max-pause | --max-cpu | \
        --class | --app | --match | --listen | --data-limit | \
        --*namespace | --*pod | --*container) compopt +o default 2>/dev/null ;;
    *)
        if [[ $current == -* ]]; then
            choices="$(_jleakbpf_options_of "$command") --help"
        elif [ "$COMP_CWORD" -eq 1 ]; then
            choices=$commands
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _jleakbpf jleakbpf
