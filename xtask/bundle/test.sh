#!/usr/bin/env bash
# Runs the bundled tests and examples, past failures, and ends with a summary.
#
#   test.sh [--memcheck] [FILTER...] [-- TEST_ARGS...]
#
# FILTER      runs only the programs whose names, such as tests/launch, contain it
# --memcheck  runs them under compute-sanitizer, without the tests that fault on purpose
#
# WARPSMITH_DEVICE chooses the device (default cuda). TIME_LIMIT is in seconds, for each program.
set -u
source "$(dirname "$0")/unpack.sh"

runner=(timeout --kill-after=5 "${TIME_LIMIT:-300}")
filters=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    if [ "$1" = --memcheck ]; then
        # Tests of bad input make driver calls fail; those are not memory errors.
        runner+=(compute-sanitizer --tool memcheck --report-api-errors no --error-exitcode 99)
        export HARNESS_SANITIZER=1
    else
        filters+=("$1")
    fi
    shift
done
shift

wanted() {
    [ ${#filters[@]} -eq 0 ] && return
    for filter in "${filters[@]}"; do [[ $1 == *"$filter"* ]] && return; done
    return 1
}

cd "$work" || exit
summary=()
status=0
for program in tests/* examples/*; do
    wanted "$program" || continue
    echo "=== $program"
    args=()
    [[ $program == tests/* ]] && args=("$@")
    start=$SECONDS
    "${runner[@]}" "./$program" "${args[@]}" 2>&1 | tee log
    case ${PIPESTATUS[0]} in
        0) verdict=ok ;;
        77) verdict=skipped ;;
        99) verdict="FAILED (memcheck)" status=1 ;;
        124 | 137) verdict="FAILED (timed out)" status=1 ;;
        *) verdict=FAILED status=1 ;;
    esac
    counts=$(grep -ao '[0-9]* passed; [0-9]* failed; [0-9]* ignored' log | tail -n 1)
    summary+=("$program: $verdict, $((SECONDS - start)) s${counts:+; $counts}")
    mapfile -t -O ${#summary[@]} summary < <(sed -n 's/^test \([^ ]*\) .*FAILED$/    \1/p' log)
done

if [ ${#summary[@]} -eq 0 ]; then
    echo "no test or example in this bundle matches" >&2
    exit 2
fi
echo "=== summary on $WARPSMITH_DEVICE"
printf '%s\n' "${summary[@]}"
exit $status
