package curate

import (
	"context"
	"errors"
	"os"

	"nuruk/infra/store"
	"nuruk/schemas/artifact"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
	"nuruk/services/curate/filter"
)

// A list is one of the filters' keys that name a file.
type list struct {
	key   string
	file  func(recipe.Filters) *recipe.File
	blob  func(*run.Filters) *artifact.Blob
	parse func(data []byte, into *filter.Lists) error
}

func lists() []list {
	return []list{{
		"blocked_urls",
		func(f recipe.Filters) *recipe.File { return f.BlockedURLs },
		func(f *run.Filters) *artifact.Blob { return &f.BlockedURLs },
		func(data []byte, into *filter.Lists) (err error) {
			into.URLs, err = filter.ParseBlockList(data)
			return err
		},
	}, {
		"blocked_words",
		func(f recipe.Filters) *recipe.File { return f.BlockedWords },
		func(f *run.Filters) *artifact.Blob { return &f.BlockedWords },
		func(data []byte, into *filter.Lists) (err error) {
			into.Words, err = filter.ParseWords(data)
			return err
		},
	}, {
		"boilerplate_patterns",
		func(f recipe.Filters) *recipe.File { return f.BoilerplatePatterns },
		func(f *run.Filters) *artifact.Blob { return &f.BoilerplatePatterns },
		func(data []byte, into *filter.Lists) (err error) {
			into.Patterns, err = filter.ParsePatterns(data)
			return err
		},
	}}
}

// A listStorer checks and stores each list of a recipe once, however many corpora use it.
type listStorer struct {
	store  *store.Store
	recipe *recipe.Recipe
	stored map[string]artifact.Blob // by place
}

// fillIn gives the filters of corpus i their lists.
func (s listStorer) fillIn(ctx context.Context, i int, filters *run.Filters) error {
	var problems []error
	for _, list := range lists() {
		file, place := s.find(list, i)
		if _, done := s.stored[place]; !done && file != "" {
			var err error
			s.stored[place], err = s.put(ctx, list, place, s.recipe.Path(string(file)))
			problems = append(problems, err)
		}
		*list.blob(filters) = s.stored[place]
	}
	return errors.Join(problems...)
}

// find returns the file of one of corpus i's lists, if it has one, and its place in the recipe.
func (s listStorer) find(list list, i int) (file recipe.File, place string) {
	corpus := s.recipe.Corpora[i]
	place = "curate.filters." + list.key
	if corpus.Filters != nil && list.file(*corpus.Filters) != nil {
		place = recipe.CorpusPlace(i, "filters."+list.key)
	}
	return *list.file(s.recipe.FiltersOf(corpus)), place
}

// recall takes up the lists of corpus i, which was prepared before.
func (s listStorer) recall(i int, prepared *run.Curate) {
	for _, list := range lists() {
		if file, place := s.find(list, i); file != "" && prepared != nil {
			s.stored[place] = *list.blob(&prepared.Filters)
		}
	}
}

func (s listStorer) put(ctx context.Context, list list, place, path string) (artifact.Blob, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return artifact.Blob{}, s.recipe.Problemf(place, "%w", err)
	}
	if err := list.parse(data, new(filter.Lists)); err != nil {
		return artifact.Blob{}, s.recipe.Problemf(place, "%s: %w", path, err)
	}
	return s.store.Put(ctx, data)
}

func (s *Service) loadLists(ctx context.Context, filters run.Filters) (filter.Lists, error) {
	var blobs []artifact.Blob
	for _, list := range lists() {
		blobs = append(blobs, *list.blob(&filters))
	}
	return s.lists.Get(blobs, func() (loaded filter.Lists, _ error) {
		for i, list := range lists() {
			if blobs[i].Size == 0 {
				continue
			}
			data, err := s.Store.Get(ctx, blobs[i])
			if err == nil {
				err = list.parse(data, &loaded)
			}
			if err != nil {
				return loaded, err
			}
		}
		return loaded, nil
	})
}
