package narrow

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/kernel/syz"
)

// synonyms holds the words of reproducers that are not the ends of their options' names.
var synonyms = map[string]string{
	"bpf":         "BPF_SYSCALL BPF_JIT",
	"module":      "MODULES",
	"tracing":     "FTRACE",
	"inet6":       "IPV6",
	"ip6":         "IPV6",
	"pppox":       "PPP PPPOE PPPOL2TP",
	"alg":         "CRYPTO_USER_API_HASH CRYPTO_USER_API_SKCIPHER CRYPTO_USER_API_AEAD CRYPTO_USER_API_RNG",
	"key":         "KEYS NET_KEY",
	"keyctl":      "KEYS",
	"xdp":         "XDP_SOCKETS",
	"xfrm":        "XFRM_USER",
	"vsock":       "VSOCKETS VSOCKETS_LOOPBACK",
	"can":         "CAN_RAW CAN_BCM CAN_VCAN",
	"bond":        "BONDING",
	"vlan":        "VLAN_8021Q",
	"netfilter":   "NETFILTER_NETLINK NF_CONNTRACK",
	"nft":         "NF_TABLES NF_TABLES_IPV4 NF_TABLES_INET",
	"ipset":       "IP_SET",
	"ipt":         "IP_NF_IPTABLES IP_NF_FILTER",
	"bluetooth":   "BT",
	"vhci":        "BT_HCIVHCI",
	"nl80211":     "MAC80211_HWSIM",
	"nl802154":    "IEEE802154_HWSIM",
	"usb":         "USB_RAW_GADGET USB_DUMMY_HCD",
	"gadget":      "USB_RAW_GADGET USB_DUMMY_HCD",
	"kvm":         "KVM_INTEL KVM_AMD",
	"image":       "BLK_DEV_LOOP NLS_CODEPAGE_437 NLS_ISO8859_1 NLS_UTF8",
	"iso9660":     "ISO9660_FS",
	"binder":      "ANDROID_BINDER_IPC ANDROID_BINDERFS",
	"fuse":        "FUSE_FS",
	"uring":       "IO_URING",
	"quotactl":    "QUOTA QFMT_V2",
	"fanotify":    "FANOTIFY",
	"inotify":     "INOTIFY_USER",
	"landlock":    "SECURITY_LANDLOCK",
	"ptmx":        "UNIX98_PTYS",
	"tty":         "VT",
	"video":       "VIDEO_VIVID",
	"dri":         "DRM_VKMS DRM_VGEM",
	"snd":         "SND_DUMMY SND_SEQUENCER",
	"sg":          "CHR_DEV_SG",
	"nullb":       "BLK_DEV_NULL_BLK",
	"binfmt_misc": "BINFMT_MISC",
}

var (
	// setUp matches what a program's helpers open, and stop without.
	setUp = regexp.MustCompile(
		`"/dev/(?:net/)?([\w-]+)|\b(?:AF|PF)_([A-Z0-9]+)\b|"(nl80211|nl802154)"|fs/(binfmt_misc)`)
	// call matches the name of a call, with what a syz program or the comment on a call puts after a dollar sign.
	call     = regexp.MustCompile(`\b(?:__NR_|SYS_)(\w+)|\b([a-z]\w+)(?:\$(\w+)|\()`)
	constant = regexp.MustCompile(`\b(?:IPPROTO|NETLINK|SOL|BTPROTO)_([A-Z0-9]+)\b`)
	// literal matches a string that is short enough to hold names, and not a disk's image.
	literal  = regexp.MustCompile(`'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)"`)
	escape   = regexp.MustCompile(`\\(x[0-9a-f]{2}|[0-7]{1,3}|.)`)
	namePart = regexp.MustCompile(`[a-z0-9]+`)
)

// maxLiteral leaves out the strings that hold a disk's image.
const maxLiteral = 2000

// programOptions guesses at the options that a C or syz program needs, from the names in it.
func (n *narrower) programOptions(program []byte) []string {
	calls := string(syz.Calls(program))
	var options, names []string
	for _, match := range call.FindAllStringSubmatch(calls, -1) {
		// Many options end in "socket" or "open", so a call's own name must be a whole one.
		for _, part := range partsOf(match[1] + match[2]) {
			options = append(options, strings.Fields(synonyms[part])...)
		}
		options = append(options, strings.ToUpper(match[1]+match[2]))
		names = append(names, match[3])
	}
	for _, match := range slices.Concat(
		setUp.FindAllStringSubmatch(string(program), -1), constant.FindAllStringSubmatch(calls, -1)) {
		names = append(names, strings.Join(match[1:], ""))
	}
	for _, match := range literal.FindAllStringSubmatch(calls, -1) {
		if len(match[0]) <= maxLiteral {
			names = append(names, namesIn(match[1]+match[2])...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		for _, part := range partsOf(name) {
			options = append(options, n.optionsNamed(part)...)
		}
	}
	if syz.Is32Bit(program) {
		options = append(options, "IA32_EMULATION")
	}
	return options
}

// nameInData matches a word, a path or a device's name. A sentence is a message, and names nothing.
var nameInData = regexp.MustCompile(`^[\w./#-]{2,}$`)

// namesIn finds the names in a string, which may be written in hexadecimal and hold a whole netlink message.
func namesIn(literal string) []string {
	data, err := hex.DecodeString(literal)
	if err != nil {
		data = escape.ReplaceAllFunc([]byte(literal), func(escaped []byte) []byte {
			if decoded, err := hex.DecodeString(strings.TrimPrefix(string(escaped), `\x`)); err == nil {
				return decoded
			}
			return []byte{0}
		})
	}
	pieces := strings.FieldsFunc(string(data), func(r rune) bool { return r < ' ' || r > '~' })
	return slices.DeleteFunc(pieces, func(piece string) bool { return !nameInData.MatchString(piece) })
}

// partsOf turns "veth0_to_bond" into itself, and its words with and without their numbers.
func partsOf(name string) []string {
	name = strings.ToLower(name)
	parts := []string{name}
	for _, part := range namePart.FindAllString(name, -1) {
		parts = append(parts, part, strings.TrimRight(part, "0123456789"))
	}
	return parts
}

// optionsNamed returns the options that have a word as their name, or at the end of it.
func (n *narrower) optionsNamed(word string) []string {
	const (
		shortestEnd = 3
		// mostEndings leaves out a word as common as "core" or "tcp".
		mostEndings = 3
		// mostParts leaves out a name so long that its last word says little.
		mostParts = 4
	)
	upper := strings.ToUpper(word)
	exact := slices.DeleteFunc(append(strings.Fields(synonyms[word]), upper, upper+"_FS"),
		func(name string) bool { return !n.isOn(name) })
	if len(exact) > 0 || len(word) < shortestEnd {
		return exact
	}
	var endings []string
	for name, s := range n.symbols {
		if s.module && strings.HasSuffix(name, "_"+upper) && strings.Count(name, "_") < mostParts && n.isOn(name) {
			endings = append(endings, name)
		}
	}
	if len(endings) > mostEndings {
		return nil
	}
	return endings
}
