// Package coverage reads coverage reports, and maps the paths in them to a project's files.
package coverage

import (
	"math"
	"slices"
)

// Block is the unit that a report marks as covered: a line, a statement, or a basic block of Go.
type Block struct {
	Line, EndLine int
	// ID distinguishes blocks that have the same lines.
	ID             int
	StatementCount int
}

// NewLineBlock returns the block of one executable line.
func NewLineBlock(line int) Block { return Block{Line: line, EndLine: line, StatementCount: 1} }

// File maps each block of a source file to whether it ran.
type File map[Block]bool

// Profile holds the coverage of source files, by path.
type Profile map[string]File

// Counts holds the numbers of covered and of all statements or lines.
type Counts struct {
	Covered int `json:"covered"`
	Total   int `json:"total"`
}

// GetPercent rounds down, so that 69.999 never meets a threshold of 70.
func (c Counts) GetPercent() float64 {
	return math.Floor(float64(c.Covered)*10000/float64(max(c.Total, 1))) / 100
}

// Add counts total more statements or lines.
func (c *Counts) Add(total int, isCovered bool) {
	c.Total += total
	if isCovered {
		c.Covered += total
	}
}

// CountStatements returns the file's statement counts.
func (f File) CountStatements() (counts Counts) {
	for block, isCovered := range f {
		counts.Add(block.StatementCount, isCovered)
	}
	return counts
}

// SelectLines maps each of the sorted lines that is part of a block to whether any such block ran.
func (f File) SelectLines(lines []int) map[int]bool {
	selected := map[int]bool{}
	for block, isCovered := range f {
		index, _ := slices.BinarySearch(lines, block.Line)
		for ; block.StatementCount > 0 && index < len(lines) && lines[index] <= block.EndLine; index++ {
			selected[lines[index]] = selected[lines[index]] || isCovered
		}
	}
	return selected
}

// AddFile merges file into the coverage of path. A block is covered if it ran in either.
func (p Profile) AddFile(path string, file File) {
	merged := p.getOrCreateFile(path)
	for block, isCovered := range file {
		merged.addBlock(block, isCovered)
	}
}

// CountStatements returns the statement counts of all files.
func (p Profile) CountStatements() (sum Counts) {
	for _, file := range p {
		counts := file.CountStatements()
		sum = Counts{sum.Covered + counts.Covered, sum.Total + counts.Total}
	}
	return sum
}

func (p Profile) getOrCreateFile(path string) File {
	if p[path] == nil {
		p[path] = File{}
	}
	return p[path]
}

func (f File) addBlock(block Block, isCovered bool) { f[block] = f[block] || isCovered }
