#!/bin/sh
# Written by `tovio init`. It decides whether a commit or a push needs TOVIO's check, which takes a Python to start.
# A hook either runs it or reads it in, so every name begins with `tovio_`, and it exits only to refuse.
# A hook's check runs no program but git, which is the only one that git puts on its PATH.

tovio_exec() {
    @DRIVER@
}

tovio_has_line() {
    test -f "$1" && while read -r tovio_line || test "$tovio_line"; do
        case $tovio_line in check=*/tovio-check*) return 0; esac
    done <"$1"
    return 1
}

tovio_comes_first() { # whether git runs this hook's file, and that begins with our line
    tovio_file=$(git rev-parse --git-path "hooks/$tovio_hook")
    test -x "$tovio_file" || return
    # Husky's hook runs the file of its name one folder up, but not always, so that counts only once it is running.
    test "$tovio_is_configured" || case $tovio_file in */_/"$tovio_hook") tovio_file=${tovio_file%/_/*}/$tovio_hook; esac
    test -f "$tovio_file" && while read -r tovio_line || test "$tovio_line"; do
        case $tovio_line in check=*/tovio-check*) return 0 ;; '' | '#'*) ;; *) break; esac
    done <"$tovio_file"
    return 1
}

if test "${1-}" = --monitor; then # git is reading its index, which matters if it commits and no hook will check that
    if test -r /proc/$PPID/cmdline; then read -r words </proc/$PPID/cmdline; else words=$(ps -o args= -p $PPID); fi
    case $words in *commit* | *--continue* | *--resolved*) ;; *) exit 0; esac
    hook=$(git rev-parse --git-path hooks/prepare-commit-msg)
    if test -x "$hook"; then # husky's hook runs the file of its name one folder up
        tovio_has_line "$hook" || tovio_has_line "${hook%/_/*}/${hook##*/}" && exit 0
    fi
    tovio_exec check-unhooked
fi

tovio_commit_is_plain() (
    set +e -f
    git() { command git -c core.fsmonitor=false "$@"; }
    newline='
'
    tab='	'
    IFS=$newline
    seen=$tovio_folder/seen
    is_sealed() { # whether the filter sealed the change's blob for its path
        path=${change#*"$tab"}
        IFS=" $tab"
        set -- $change # modes, old id, new id, status
        IFS=$newline old=$3 new=$4 status=$5
        test -f "$seen/$new" && IFS= read -r sealed_for <"$seen/$new" && test "$sealed_for" = "$path"
    }
    is_all_sealed() { for change in $changes; do is_sealed || return; done; }
    changes=$(git diff --cached --raw --no-abbrev --no-renames) || return
    is_all_sealed && return 0
    case $changes in *.gitattributes*) # a line with another encoding may override ours
        (unset GIT_LITERAL_PATHSPECS && git grep --cached --quiet \
            -e working-tree-encoding --and --not -e =UTF-32LE -- '*.gitattributes') && return 1
    esac
    for tip in $(git for-each-ref --format='%(objectname)' --no-merged=refs/heads/tovio/trust \
        'refs/remotes/*/tovio/trust' 2>/dev/null)
    do
        git grep --quiet --fixed-strings '"globs": [' "$tip" -- && return 1 # policies have been fetched
    done
    test -d "$seen" -a ${#changes} -gt 40000 && return 1 # the loop below would take longer
    filters=$newline$(for change in $changes; do printf '%s\n' "${change#*"$tab"}"; done | git check-attr --stdin filter)
    filters=$filters$newline
    if test ! -d "$seen"; then
        case $filters in *": tovio$newline"*) return 1; esac
        return 0
    fi
    has_new_file=
    for change in $changes; do
        is_sealed && continue
        case $filters in *"$newline$path: filter: tovio$newline"*) return 1; esac
        test -e "$seen/$old" -o -e "$seen/$new" && return 1
        test "$status" = A && has_new_file=yes
    done
    if test "$has_new_file"; then # it may be a protected file that was moved, and then edited
        case $(git ls-files --deleted | git check-attr --stdin filter)$newline in *": tovio$newline"*) return 1; esac
    fi
    return 0
)

case $0 in *tovio-check) check=$0; esac
tovio_folder=${check%-check}
tovio_hook=${0##*/}
tovio_is_configured=
if test "${1-}" = --configured; then
    tovio_hook=$2 tovio_is_configured=yes
    shift 2
    tovio_comes_first && exit 0 # git goes on to run the hook's file, and once is enough
fi
case $tovio_hook in
    pre-push*)
        if test -e "$tovio_folder/unsent"; then
            tovio_refs=$(while read -r tovio_line; do printf '%s\n' "$tovio_line"; done)
            # No refs mean that there is nothing to send, unless something else has read them.
            if test "$tovio_refs" || ! { test "$tovio_is_configured" || tovio_comes_first; }; then
                printf '%s\n' "$tovio_refs" | (tovio_exec check-push) || exit
            fi
            test -z "$tovio_refs" || exec <<END
$tovio_refs
END
        fi ;;
    *) tovio_commit_is_plain || (tovio_exec check) || exit
esac
