// Unity's .NET has no JSON reader that tells null from zero, so HandcueClient brings this one.
using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;

namespace Handcue
{
    /// <summary>A JSON value, read as <c>message["drag"]["travel"][0].Number</c>. What is missing is null.</summary>
    public sealed class Json
    {
        static readonly Json Null = new() { source = "null" };
        static readonly Regex Token = new(@"\G\s*(""(?:[^""\\]|\\.)*""|[\w.+-]+|\S)");

        string source;

        /// <summary>Each of these three is null unless the value is of that kind.</summary>
        public string Text { get; private set; }
        public List<Json> Items { get; private set; }
        public Dictionary<string, Json> Fields { get; private set; }

        public bool IsNull => source == "null";
        public bool IsTrue => source == "true";
        public double Number => double.Parse(source, CultureInfo.InvariantCulture);

        public Json this[string name] => Fields != null && Fields.TryGetValue(name, out var x) ? x : Null;
        public Json this[int index] => Items?.ElementAtOrDefault(index) ?? Null;

        /// <summary>The value as it was written.</summary>
        public override string ToString() => source;

        public static string Quote(string text) =>
            $"\"{Regex.Replace(text, @"[""\\\p{Cc}]", x => $"\\u{(int)x.Value[0]:x4}")}\"";

        public static Json Parse(string text)
        {
            var at = 0;
            return Read(Next());

            Group Next()
            {
                var match = Token.Match(text, at);
                at += match.Length;
                return match.Success ? match.Groups[1] : throw new FormatException($"This JSON is cut short: {text}");
            }

            Json Read(Group token)
            {
                var value = new Json();
                if (token.Value[0] == '"') value.Text = Regex.Unescape(token.Value[1..^1]);
                else if (token.Value == "[") value.Items = new();
                else if (token.Value == "{") value.Fields = new();
                while (token.Value is "[" or "{" && Next() is var part && part.Value is not ("]" or "}"))
                {
                    if (part.Value == ",") continue;
                    if (value.Items != null) value.Items.Add(Read(part));
                    else if (Read(part).Text is string name && Next().Value == ":") value.Fields[name] = Read(Next());
                    else throw new FormatException($"A name in quotes and a colon are due at {part.Index}: {text}");
                }
                value.source = text[token.Index..at];
                return value;
            }
        }
    }
}
