package config

import "github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"

type serialization struct {
	NativeByteOrder  bool              `yaml:"use-native-byte-order"`
	ByteOrder        string            `yaml:"byte-order"`
	OverrideDefaults bool              `yaml:"allow-override-default-serializers"`
	Compression      bool              `yaml:"enable-compression"`
	SharedObject     bool              `yaml:"enable-shared-object"`
	AllowUnsafe      bool              `yaml:"allow-unsafe"`
	DataFactories    []factory         `yaml:"data-serializable-factories,omitempty"`
	Portable         []factory         `yaml:"portable-factories,omitempty"`
	Global           *globalSerializer `yaml:"global-serializer,omitempty"`
	Serializers      []serializer      `yaml:"serializers,omitempty"`
	Compact          *compact          `yaml:"compact-serialization,omitempty"`
	Filter           *classFilter      `yaml:"java-serialization-filter,omitempty"`
}

type factory struct {
	ID        int    `yaml:"factory-id"`
	ClassName string `yaml:"class-name"`
}

type globalSerializer struct {
	ClassName                 string `yaml:"class-name"`
	OverrideJavaSerialization bool   `yaml:"override-java-serialization"`
}

type serializer struct {
	TypeClass string `yaml:"type-class"`
	ClassName string `yaml:"class-name"`
}

type compact struct {
	Serializers []map[string]string `yaml:"serializers,omitempty"`
	Classes     []map[string]string `yaml:"classes,omitempty"`
}

type classFilter struct {
	Blacklist *classes `yaml:"blacklist,omitempty"`
	Whitelist *classes `yaml:"whitelist,omitempty"`
}

type classes struct {
	Classes  []string `yaml:"class,omitempty"`
	Packages []string `yaml:"package,omitempty"`
	Prefixes []string `yaml:"prefix,omitempty"`
}

func serializationOf(spec *v1alpha1.Serialization) *serialization {
	if spec == nil {
		return nil
	}
	s := &serialization{
		NativeByteOrder:  spec.ByteOrder == "Native",
		ByteOrder:        "BIG_ENDIAN",
		OverrideDefaults: spec.OverrideDefaultSerializers,
		Compression:      spec.EnableCompression,
		SharedObject:     spec.EnableSharedObject,
		AllowUnsafe:      spec.AllowUnsafe,
		DataFactories:    factoriesOf(spec.DataSerializableFactories),
		Portable:         factoriesOf(spec.PortableFactories),
		Global:           (*globalSerializer)(spec.GlobalSerializer),
		Filter:           filterOf(spec.JavaSerializationFilter),
	}
	if spec.ByteOrder == "LittleEndian" {
		s.ByteOrder = "LITTLE_ENDIAN"
	}
	for _, each := range spec.Serializers {
		s.Serializers = append(s.Serializers, serializer(each))
	}
	if c := spec.CompactSerialization; c != nil {
		s.Compact = &compact{labelled("serializer", c.Serializers), labelled("class", c.Classes)}
	}
	return s
}

func factoriesOf(classNames []string) []factory {
	var factories []factory
	for id, className := range classNames {
		factories = append(factories, factory{id, className})
	}
	return factories
}

func labelled(key string, classNames []string) []map[string]string {
	var items []map[string]string
	for _, className := range classNames {
		items = append(items, map[string]string{key: className})
	}
	return items
}

func filterOf(spec *v1alpha1.JavaFilter) *classFilter {
	if spec == nil {
		return nil
	}
	return &classFilter{(*classes)(spec.Blacklist), (*classes)(spec.Whitelist)}
}
