package repofiles

import (
	"bytes"
	"maps"
	"sync"
	"sync/atomic"
)

// maxWords bounds the words whose presence files remember. Those that every reading asks for are fewer.
const maxWords = 1024

// contents loads and searches files, for all commits of one Cache. It is safe for concurrent use on different files.
type contents struct {
	// numbers has a number for each word that was looked for. A new word replaces the whole map.
	numbers   atomic.Pointer[map[string]int]
	numbering sync.Mutex

	// large is the large file that was read last, as one is often asked for several times running.
	large     *file
	largeData []byte
	loading   sync.Mutex

	// skimming is held while a large file is parsed only for its heads.
	skimming sync.Mutex
}

type presence uint8

const (
	notAsked presence = iota
	present
	absent
)

func newContents() *contents {
	c := &contents{}
	c.numbers.Store(&map[string]int{})
	return c
}

func (c *contents) bytes(file *file) (_ []byte, err error) {
	if file.Load == nil {
		return file.Data, nil
	}
	c.loading.Lock()
	defer c.loading.Unlock()
	if c.large != file {
		c.large = nil
		if c.largeData, err = file.Load(); err != nil {
			return nil, err
		}
		c.large = file
	}
	return c.largeData, nil
}

// has reports whether a file can be read and has a word.
func (c *contents) has(file *file, word string) bool {
	number := c.numberOf(word)
	if number < len(file.words) && file.words[number] != notAsked {
		return file.words[number] == present
	}
	data, err := c.bytes(file)
	answer := absent
	if bytes.Contains(data, []byte(word)) {
		answer = present
	}
	if err == nil && number < maxWords {
		if number >= len(file.words) {
			file.words = append(file.words, make([]presence, number+16-len(file.words))...)
		}
		file.words[number] = answer
	}
	return answer == present
}

// numberOf returns maxWords for a word that there is no room for.
func (c *contents) numberOf(word string) int {
	if number, known := (*c.numbers.Load())[word]; known {
		return number
	}
	c.numbering.Lock()
	defer c.numbering.Unlock()
	numbers := *c.numbers.Load()
	if number, known := numbers[word]; known {
		return number
	}
	number := len(numbers)
	if number < maxWords {
		more := maps.Clone(numbers)
		more[word] = number
		c.numbers.Store(&more)
	}
	return number
}
