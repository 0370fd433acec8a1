package lifecycle

import (
	"context"
	"slices"

	"nuruk/infra/bus"
	"nuruk/infra/source"
	"nuruk/pipeline/worker"
	"nuruk/schemas/event"
	"nuruk/schemas/run"
)

// Routed returns the services that have routes.
func (c *Client) Routed() (services []string) {
	for _, route := range c.Routes {
		services = append(services, route.Service())
	}
	return slices.Compact(services)
}

// RoutesOf returns the routes of some services.
func (c *Client) RoutesOf(services []string) []worker.Route {
	return slices.DeleteFunc(slices.Clone(c.Routes), func(r worker.Route) bool { return !slices.Contains(services, r.Service()) })
}

// attend answers a pool's roll calls for this process's services.
func (c *Client) attend(ctx context.Context, pool string, services []string) (leave func(), err error) {
	return c.Bus.Attend(pool, func(files []run.File) bus.Member {
		return bus.Member{Services: services, Sees: !slices.ContainsFunc(files, func(file run.File) bool {
			if source.IsURL(file.URL) {
				_, err := source.Address(file) // a roll call fetches nothing
				return err != nil
			}
			opened, err := source.Open(ctx, file)
			return err != nil || opened.Close() != nil
		})}
	})
}

// IngestSees reports whether ingest has workers, and all can read some files.
func (c *Client) IngestSees(files ...run.File) (bool, error) {
	members, err := c.Bus.RollCall(event.SharedPool, files...)
	members = slices.DeleteFunc(members, func(m bus.Member) bool { return !slices.Contains(m.Services, "ingest") })
	return len(members) > 0 && !slices.ContainsFunc(members, func(m bus.Member) bool { return !m.Sees }), err
}
