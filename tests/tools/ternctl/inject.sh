# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# ternctl inject: its words, its list, who may use it, and kernel consumers. verbs/injected.sh tests the faults.
# long run

. "$TOP/tests/harness/lib/inject.sh"
. "$TOP/tests/harness/lib/traffic.sh"

# mistake STATUS TEXT WORD...: ternctl inject ends with that status, and says that.
mistake() {
	local status=0

	ternctl inject "${@:3}" 2>/tmp/why || status=$?
	[[ $status == "$1" && $(</tmp/why) == *"$2"* ]] || fail "'${*:3}' ended with $status, and said: $(</tmp/why)"
}

test_rules_are_listed_in_their_own_words() {
	local rules=(
		'fail write,read rem_access_err dev da nth-qp 2 type rc comm absent nth 3 count 2 per qp'
		'fail modify_qp ETIMEDOUT to rtr kernel absent after 0 every 2'
		'rnr comm absent probability 0.25% seed 9 for 1500ms'
		'port-down on recv comm absent nth 1 for 2s'
	) first

	injecting
	wire
	link da wa
	first=$(printf '%s\n' "${rules[@]}" | xargs -L1 ternctl inject add | sed -n 1p)
	expect 'the list' "$(ternctl inject | sed 's/^[0-9]*: //')" = "$(printf '%s: hit 0 of 0\n' "${rules[@]}")"
	expect 'other spellings' "$(ternctl -j inject fail IBV_WR_RDMA_WRITE with Rem-Access --nth 0x10 command ./a/b)" = \
		"{\"id\":$((first + 4)),\"rule\":\"fail write rem_access_err comm b nth 16\",\"seen\":0,\"hits\":0,\"unfit\":0,\"holds\":0}"
	ternctl inject del "$first" $((first + 1))
	expect 'rules left' "$(ternctl inject list | wc -l)" -eq 3
	ternctl inject clear
	expect 'an empty list' "$(ternctl inject list --json)" = '[]'
}

test_mistakes_get_an_answer() {
	injecting
	wire
	link da wa
	rnic rnic wb
	ternctl inject --help | grep -q 'STATUS: loc_len_err'

	mistake 2 "'explode' is no fault; there are: fail, rnr" explode
	mistake 2 "'qp' is no fault" qp
	mistake 2 "'port' is no fault" port
	mistake 2 'needs a request or a verb' fail
	mistake 2 "cannot fail 'send,reg_mr'" fail send,reg_mr EIO
	mistake 2 'needs a status right after it' fail send nth 3
	mistake 2 "'ENOMEM' is no status" fail send ENOMEM
	mistake 2 "'loc_len_err' is no errno" fail reg_mr loc_len_err
	mistake 2 "nth must be from 1 to 4294967295, not '0'" rnr nth 0
	mistake 2 "'nth' needs a value" rnr nth
	mistake 2 'says again' rnr nth 1 nth 2
	mistake 2 "'third' is no option" rnr third
	mistake 2 "a probability is above 0 and at most 1, or 100%; not '5'" rnr probability 5
	mistake 2 'a probability' rnr probability nan
	mistake 2 'a time with a unit' rnr for 5
	mistake 2 'from 1us to 10s' delay 11s
	mistake 2 'needs a name' rnr comm ''
	mistake 2 "takes only 'dev DEVICE'" port-up nth 1
	mistake 2 'takes nothing more' clear 1

	mistake 1 'no device of that name' rnr dev wa
	mistake 1 'no process has that pid' rnr pid 4000000
	mistake 1 'a QP with that number' rnr qp 5
	mistake 1 'use qp-fatal' fail send wr_flush_err
	mistake 1 'only the responder' fail send rem_op_err
	mistake 1 'no such request can end with that status' fail send rem_access_err
	mistake 1 'no such request can end with that status' fail recv retry_exc_err
	mistake 1 'no such request can end with that status' fail write retry_exc_err type uc
	mistake 1 'no such request can end with that status' fail write retry_exc_err dev rnic
	mistake 1 'has that type of QP' rnr type ud dev rnic
	mistake 1 'acts on no QP' fail reg_mr EIO nth-qp 1
	mistake 1 'only modify_qp' fail reg_mr EIO to rtr
	mistake 1 'give one of them' rnr every 2 probability 1%
	mistake 1 'last for a time' fail send general_err for 1s
	mistake 1 'would happen at once' qp-fatal count 2
	mistake 1 "add 'nth 1'" qp-fatal comm absent
	mistake 1 'subnet manager' lid-change
	mistake 1 'no port-down is in effect' port-up
	mistake 1 'no rule with that number' del 4000000
	expect 'rules' "$(ternctl inject list)" = ''
}

test_only_root_of_the_host() {
	local words

	injecting
	ternctl inject rnr comm absent
	for words in rnr list clear port-up; do
		refused setpriv --reuid 65534 ternctl inject $words 2>/tmp/why
		refused unshare --user --map-root-user --net ternctl inject $words 2>>/tmp/why
		refused unshare --net setpriv --bounding-set -sys_admin ternctl inject $words 2>>/tmp/why
		expect "refusals of $words" "$(grep -c "only the host's root" /tmp/why)" -eq 3
	done
	expect 'rules' "$(ternctl inject list | wc -l)" -eq 1
}

test_rules_go_with_their_device_and_their_module() {
	injecting
	wire
	links
	start_traffic
	ternctl inject rnr dev da
	ternctl inject port-down dev da for 100s
	ternctl inject device-fatal dev da
	mistake 1 'another rule has done that' device-fatal dev da
	rule_shows 'device-fatal dev da: hit 1 of 1; in effect'
	explained 'rping.*injected by rule [0-9]+: the device has had a fatal error'
	rdma link del da
	expect 'rules' "$(ternctl inject list)" = ''
	stop_traffic
	link da wa "$A"
	carries_rping

	ternctl inject port-down for 100s
	unload_driver
}

test_netlink_takes_any_input() {
	injecting
	wire
	links
	rnic rnic wa
	srd srd wa
	start_traffic
	python3 "$TOP/tests/tools/ternctl/inject_netlink.py"
	stop_traffic
	# Some of the rules have failed the management QPs.
	remove_links
	links
	carries_rping
}

nvme_recovers() {
	wait_for logged 'Successfully reconnected'
	disk_verify "$(nvme_disk)" 1
	dmesg --clear
}

# The I/O that meets the fault waits for the new connection, and its data is checked.
nvme_survives() {
	ternctl why clear
	ternctl inject "$@"
	disk_verify "$(nvme_disk)" 1
	logged 'starting error recovery'
	explained 'nvmet?_rdma.*injected by rule'
	ternctl inject clear
	nvme_recovers
}

test_nvme_reconnects_after_each_fault() {
	injecting
	wire
	links
	nvme_serve "$B"
	nvme_connect "$A" "$B"
	echo 1 >/sys/class/nvme/nvme0/reconnect_delay

	nvme_survives fail request retry_exc_err kernel nvme-rdma nth 10
	nvme_survives fail read,write rem_access_err kernel nvmet_rdma nth 3
	nvme_survives fail fast-reg mw_bind_err kernel any nth 3
	nvme_survives cq-error kernel nvme_rdma on recv nth 3
	nvme_survives device-fatal kernel nvme_rdma nth 5 for 500ms

	ternctl inject fail create_qp,reg_mr ENOMEM kernel nvme_rdma nth 2
	ternctl inject qp-fatal kernel nvme_rdma
	nvme_recovers
	rule_shows 'ENOMEM .*: hit 1 of'
}
