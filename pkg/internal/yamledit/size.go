package yamledit

// MaxEntries is how many entries of maps and lists one text may have, as Entries counts them.
// Parsed, each takes up to 700 bytes.
const MaxEntries = 500_000

// Entries returns an upper bound for the entries of maps and lists in a text, without parsing it.
func Entries[Text string | []byte](text Text) int {
	count := 0
	for i := range len(text) {
		switch text[i] {
		case ',', '[', '{':
			count++
		case ':', '-', '?':
			// What is not ASCII may be a line break.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	return count
}
