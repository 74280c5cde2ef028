package metrics

import (
	"cmp"
	"slices"
)

// MaxNamed is how many resources one Family may name.
const MaxNamed = 10

// Sample is one resource's figure.
type Sample struct {
	Name  string
	Value float64
}

// Top keeps the MaxNamed highest of the Samples that it is given. The zero Top is empty.
type Top []Sample

// Add takes a resource that has not been added before. Of equal ones, the earlier names stay.
func (w *Top) Add(name string, value float64) {
	*w = rank(*w, Sample{name, value}, highestFirst)
}

func highestFirst(a, b Sample) int {
	return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Name, b.Name))
}

// rank puts an item in its place, and lets go of any past the first MaxNamed.
func rank[Item any](ranked []Item, item Item, order func(a, b Item) int) []Item {
	at, _ := slices.BinarySearchFunc(ranked, item, order)
	if at == MaxNamed {
		return ranked
	}
	return slices.Insert(ranked[:min(len(ranked), MaxNamed-1)], at, item)
}

// PutNamed gives a series for each Sample, with its Name under the given label.
func (s Scrape) PutNamed(f Family, label string, samples []Sample, labels ...string) {
	for _, sample := range samples {
		s.Put(f, sample.Value, append([]string{label, sample.Name}, labels...)...)
	}
}

// Busiest picks among totals by how they have risen, since the largest may have stopped
// long ago. It belongs to one Watch. The zero Busiest is ready.
type Busiest struct {
	round  int
	totals map[string]rise
}

// rise is a total, with the round in which it last changed and by how much.
type rise struct {
	Sample
	round int
	by    float64
}

// Pick takes every resource's total, and returns the MaxNamed that have risen latest and most.
func (b *Busiest) Pick(totals []Sample) (picked []Sample) {
	before := b.totals
	b.round++
	b.totals = make(map[string]rise, len(totals))
	var ranked []rise
	for _, total := range totals {
		r := before[total.Name]
		if total.Value != r.Value {
			r.round = b.round
			r.by = total.Value - r.Value
		}
		r.Sample = total
		b.totals[total.Name] = r
		ranked = rank(ranked, r, func(a, b rise) int {
			return cmp.Or(cmp.Compare(b.round, a.round), cmp.Compare(b.by, a.by), cmp.Compare(a.Name, b.Name))
		})
	}
	for _, r := range ranked {
		picked = append(picked, r.Sample)
	}
	return picked
}
