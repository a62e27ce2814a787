package trace

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Generator makes a trace of so many robots, the same for the same seed.
type Generator func(robots int, length time.Duration, seed uint64) *Trace

// Generators names the built-in traces.
var Generators = map[string]Generator{"patrol": Patrol, "ferry": Ferry, "teams": Teams}

// Robots drive at about 1 m/s, and hear each other within radioRange metres.
const (
	radioRange = 30
	step       = 2 * time.Second
)

type point struct{ x, y float64 }

// A route returns a robot's next waypoint, and how long it stays there.
type route func() (point, time.Duration)

// Patrol has robots drive around a perimeter, half of them each way, and stop
// now and then to inspect it.
func Patrol(robots int, length time.Duration, seed uint64) *Trace {
	rng := rand.New(rand.NewPCG(seed, 1))
	const posts = 64
	radius := 100 * float64(robots)
	routes := make([]route, robots)
	for i := range routes {
		post, direction := rng.IntN(posts), 1-2*(i%2)
		routes[i] = func() (point, time.Duration) {
			post += direction
			sin, cos := math.Sincos(2 * math.Pi * float64(post) / posts)
			return point{radius * cos, radius * sin}, between(rng, 0, 30*time.Second)
		}
	}
	return drive("patrol", routes, length, rng)
}

// Ferry has a base (the first node) and workers that stay at their own scattered
// sites. One robot in five drives out to a few sites and back.
func Ferry(robots int, length time.Duration, seed uint64) *Trace {
	rng := rand.New(rand.NewPCG(seed, 2))
	ferries := max(robots/5, 1)
	routes := []route{func() (point, time.Duration) { return point{}, length }}
	var sites []point
	for len(routes) < robots-ferries {
		sin, cos := math.Sincos(2 * math.Pi * float64(len(sites)) / float64(robots-ferries-1))
		distance := 300 + (200+10*float64(robots))*rng.Float64()
		site := point{distance * cos, distance * sin}
		sites = append(sites, site)
		routes = append(routes, roam(rng, site, 20))
	}
	for len(routes) < robots {
		stop := 0
		routes = append(routes, func() (point, time.Duration) {
			stop++
			if stop%4 == 1 || len(sites) == 0 {
				return point{}, between(rng, time.Minute, 3*time.Minute)
			}
			return sites[rng.IntN(len(sites))], between(rng, 0, 30*time.Second)
		})
	}
	t := drive("ferry", routes, length, rng)
	t.Names[0] = "base"
	return t
}

// Teams has two teams roam fields a kilometre apart. One robot of each team
// visits the other field now and then.
func Teams(robots int, length time.Duration, seed uint64) *Trace {
	rng := rand.New(rand.NewPCG(seed, 3))
	reach := 100 * math.Sqrt(float64(robots))
	fields := [2]point{{}, {2*reach + 1000, 0}}
	routes := make([]route, robots)
	for i := range routes {
		team := 2 * i / robots
		home, away := roam(rng, fields[team], reach), roam(rng, fields[1-team], reach)
		routes[i] = home
		if i == 0 || i == robots-1 {
			leg := rng.IntN(8)
			routes[i] = func() (point, time.Duration) {
				leg++
				if leg%16 >= 14 {
					return away()
				}
				return home()
			}
		}
	}
	return drive("teams", routes, length, rng)
}

func roam(rng *rand.Rand, centre point, reach float64) route {
	return func() (point, time.Duration) {
		to := point{centre.x + reach*(2*rng.Float64()-1), centre.y + reach*(2*rng.Float64()-1)}
		return to, between(rng, 0, 2*time.Minute)
	}
}

func between(rng *rand.Rand, lo, hi time.Duration) time.Duration {
	return lo + time.Duration(rng.Int64N(int64(hi-lo)))
}

type rover struct {
	at, to point
	stay   time.Duration
	stride float64
	next   route
}

func (r *rover) move() {
	dx, dy := r.to.x-r.at.x, r.to.y-r.at.y
	if left := math.Hypot(dx, dy); left > r.stride {
		r.at = point{r.at.x + dx*r.stride/left, r.at.y + dy*r.stride/left}
		return
	}
	r.at, r.stay = r.to, r.stay-step
	if r.stay <= 0 {
		r.to, r.stay = r.next()
	}
}

// drive moves robots along their routes and notes who is in range.
func drive(format string, routes []route, length time.Duration, rng *rand.Rand) *Trace {
	names, rovers := make([]string, len(routes)), make([]rover, len(routes))
	for i, next := range routes {
		start, stay := next()
		names[i] = fmt.Sprintf("r%03d", i)
		rovers[i] = rover{start, start, stay, (0.8 + 0.4*rng.Float64()) * step.Seconds(), next}
	}
	var contacts []Contact
	latest := map[[2]int]int{}
	for now := time.Duration(0); now < length; now += step {
		for i := range rovers {
			rovers[i].move()
			for j := range i {
				dx, dy := rovers[i].at.x-rovers[j].at.x, rovers[i].at.y-rovers[j].at.y
				if dx*dx+dy*dy > radioRange*radioRange {
					continue
				}
				if c, ok := latest[[2]int{j, i}]; ok && contacts[c].End == now {
					contacts[c].End += step
				} else {
					latest[[2]int{j, i}] = len(contacts)
					contacts = append(contacts, Contact{now, now + step, j, i})
				}
			}
		}
	}
	t := New(names, contacts).Until(length)
	t.Format = format
	return t
}
