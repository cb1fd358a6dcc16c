package secrets

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// maxStateCount bounds a prefilter's memory. Beyond it, the prefilter accepts the input.
const maxStateCount = 2048

// prefilter rejects offsets where a pattern cannot match, with one table lookup per byte. Keywords such as "key" are
// frequent, and the regexp package needs microseconds to reject each. It is a lazily built DFA that ignores word
// boundaries, so it has false positives but no false negatives.
type prefilter struct {
	program *syntax.Prog
	start   *dfaState

	mu     sync.Mutex
	states map[string]*dfaState
}

type dfaState struct {
	instructions []uint32 // the instructions that can consume the next character
	isAccepting  bool
	acceptsAtEnd bool // whether the state accepts at the end of the text
	// next has one final entry for all non-ASCII characters, which no rule distinguishes.
	next [utf8.RuneSelf + 1]atomic.Pointer[dfaState]
}

func newPrefilter(tree *syntax.Regexp) *prefilter {
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		panic(err)
	}
	s := &prefilter{program: program, states: map[string]*dfaState{}}
	s.start = s.resolveState([]uint32{uint32(program.Start)})
	return s
}

// mustParseRegexp panics on an invalid pattern. It is used only for built-in patterns, which tests validate.
func mustParseRegexp(pattern string) *syntax.Regexp {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		panic(err)
	}
	return tree
}

// canMatch reports whether a match can start at the beginning of text, and how many bytes it read.
func (s *prefilter) canMatch(text string) (mayMatch bool, byteCount int) {
	current := s.start
	for i, c := range text {
		if current.isAccepting || len(current.instructions) == 0 {
			return current.isAccepting, i
		}
		c = min(c, utf8.RuneSelf)
		next := current.next[c].Load()
		if next == nil {
			next = s.computeTransition(current, c)
			current.next[c].Store(next)
		}
		current = next
	}
	return current.isAccepting || current.acceptsAtEnd, len(text)
}

func (s *prefilter) computeTransition(from *dfaState, c rune) *dfaState {
	var targets []uint32
	for _, pc := range from.instructions {
		if inst := &s.program.Inst[pc]; inst.MatchRune(c) {
			targets = append(targets, inst.Out)
		}
	}
	return s.resolveState(targets)
}

// resolveState returns the interned state for the epsilon closure of pending.
func (s *prefilter) resolveState(pending []uint32) *dfaState {
	var instructions []uint32
	acceptsAtEnd := false
	seen := make([]bool, len(s.program.Inst))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &s.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return &acceptingState
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg) == syntax.EmptyEndText {
				acceptsAtEnd = true
			} else {
				pending = append(pending, inst.Out)
			}
		default:
			instructions = append(instructions, pc)
		}
	}
	slices.Sort(instructions)
	name, _ := binary.Append(strconv.AppendBool(nil, acceptsAtEnd), binary.LittleEndian, instructions)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states[string(name)] == nil {
		if len(s.states) == maxStateCount {
			return &acceptingState
		}
		s.states[string(name)] = &dfaState{instructions: instructions, acceptsAtEnd: acceptsAtEnd}
	}
	return s.states[string(name)]
}

var acceptingState = dfaState{isAccepting: true}
