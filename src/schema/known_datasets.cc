#include "schema/known_datasets.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <string_view>
#include <tuple>

#include "base/enum_names.h"

namespace fcnseg {
namespace {

constexpr std::string_view kVocNames =
    "background,aeroplane,bicycle,bird,boat,bottle,bus,car,cat,chair,cow,diningtable,dog,horse,"
    "motorbike,person,pottedplant,sheep,sofa,train,tvmonitor";

constexpr std::string_view kAde20kNames =
    "wall,building,sky,floor,tree,ceiling,road,bed,windowpane,grass,cabinet,sidewalk,person,"
    "earth,door,table,mountain,plant,curtain,chair,car,water,painting,sofa,shelf,house,sea,"
    "mirror,rug,field,armchair,seat,fence,desk,rock,wardrobe,lamp,bathtub,railing,cushion,base,"
    "box,column,signboard,chest of drawers,counter,sand,sink,skyscraper,fireplace,refrigerator,"
    "grandstand,path,stairs,runway,case,pool table,pillow,screen door,stairway,river,bridge,"
    "bookcase,blind,coffee table,toilet,flower,book,hill,bench,countertop,stove,palm,"
    "kitchen island,computer,swivel chair,boat,bar,arcade machine,hovel,bus,towel,light,truck,"
    "tower,chandelier,awning,streetlight,booth,television,airplane,dirt track,apparel,pole,land,"
    "bannister,escalator,ottoman,bottle,buffet,poster,stage,van,ship,fountain,conveyer belt,"
    "canopy,washer,plaything,swimming pool,stool,barrel,basket,waterfall,tent,bag,minibike,"
    "cradle,oven,ball,food,step,tank,trade name,microwave,pot,animal,bicycle,lake,dishwasher,"
    "screen,blanket,sculpture,hood,sconce,vase,traffic light,tray,ashcan,fan,pier,crt screen,"
    "plate,monitor,bulletin board,shower,radiator,glass,clock,flag";

constexpr std::string_view kContextNames =
    "background,aeroplane,bag,bed,bedclothes,bench,bicycle,bird,boat,book,bottle,building,bus,"
    "cabinet,car,cat,ceiling,chair,cloth,computer,cow,cup,curtain,dog,door,fence,floor,flower,"
    "food,grass,ground,horse,keyboard,light,motorbike,mountain,mouse,person,plate,platform,"
    "pottedplant,road,rock,sheep,shelves,sidewalk,sign,sky,snow,sofa,table,track,train,tree,"
    "truck,tvmonitor,wall,water,window,wood";
constexpr auto kContextIds = std::to_array<std::uint16_t>(
    {0,   2,   9,   18,  19,  22,  23,  25,  31,  33,  34,  44,  45,  46,  59,
     65,  68,  72,  80,  85,  98,  104, 105, 113, 115, 144, 158, 159, 162, 187,
     189, 207, 220, 232, 258, 259, 260, 284, 295, 296, 308, 324, 326, 347, 349,
     354, 355, 360, 366, 368, 397, 415, 416, 420, 424, 427, 440, 445, 454, 458});
constexpr std::uint16_t kLastContextId = 459;

constexpr std::string_view kCityscapesNames =
    "road,sidewalk,building,wall,fence,pole,traffic light,traffic sign,vegetation,terrain,sky,"
    "person,rider,car,truck,bus,train,motorcycle,bicycle";
constexpr auto kCityscapesIds = std::to_array<std::uint16_t>(
    {7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33});
constexpr std::uint16_t kLastCityscapesId = 33;
constexpr auto kCityscapesColours = std::to_array<Rgb>({{128, 64, 128},
                                                        {244, 35, 232},
                                                        {70, 70, 70},
                                                        {102, 102, 156},
                                                        {190, 153, 153},
                                                        {153, 153, 153},
                                                        {250, 170, 30},
                                                        {220, 220, 0},
                                                        {107, 142, 35},
                                                        {152, 251, 152},
                                                        {70, 130, 180},
                                                        {220, 20, 60},
                                                        {255, 0, 0},
                                                        {0, 0, 142},
                                                        {0, 0, 70},
                                                        {0, 60, 100},
                                                        {0, 80, 100},
                                                        {0, 0, 230},
                                                        {119, 11, 32}});

constexpr std::string_view kCamVidNames =
    "sky,building,pole,road,pavement,tree,sign,fence,car,pedestrian,bicyclist";

// Classes whose mask values count up from `first`. 255 is void.
LabelTable Counting(std::string_view names, std::uint16_t first = 0) {
  LabelTable table{.ignore = {kWhite}};
  for (const auto name : std::views::split(names, ',')) {
    const auto value = static_cast<std::uint16_t>(first + table.size());
    table.classes.push_back({{name.begin(), name.end()}, DefaultColour(value), {MaskValue(value)}});
  }
  return table;
}

// Gives class i the value ids[i], and returns the other values up to `last`.
std::vector<MaskValue> Renumber(LabelTable& table, std::span<const std::uint16_t> ids,
                                std::uint16_t last) {
  for (int i = 0; i < table.size(); ++i) table.classes[i].values = {MaskValue(ids[i])};
  std::vector<MaskValue> others;
  for (std::uint16_t id = 0; id <= last; ++id) {
    if (!std::ranges::contains(ids, id)) others.emplace_back(id);
  }
  return others;
}

LabelTable Ignoring(std::uint16_t value, LabelTable table) {
  table.ignore.insert(table.ignore.begin(), MaskValue(value));
  return table;
}

LabelTable Cityscapes(bool by_label_id) {
  LabelTable table = Counting(kCityscapesNames);
  for (int i = 0; i < table.size(); ++i) table.classes[i].colour = kCityscapesColours[i];
  if (by_label_id) {
    table.ignore = Renumber(table, kCityscapesIds, kLastCityscapesId);
    table.ignore.push_back(kWhite);
  }
  return table;
}

LabelTable ContextByIds() {
  LabelTable table = Counting(kContextNames);
  const std::vector<MaskValue> others = Renumber(table, kContextIds, kLastContextId);
  std::ranges::copy(others, std::back_inserter(table.classes[0].values));
  table.ignore.clear();  // Here 255 is a category like any other.
  return table;
}

LabelTable Pets() {
  LabelTable table = Counting("background,pet,border");
  std::ignore = Renumber(table, std::to_array<std::uint16_t>({2, 1, 3}), 0);
  return table;
}

}  // namespace

std::string TitleOf(KnownDataset dataset) {
  constexpr auto kTitles = std::to_array<std::string_view>(
      {"PASCAL VOC", "ADE20K", "Cityscapes", "Pascal Context", "Cityscapes", "Pascal Context",
       "CamVid", "LoveDA", "Oxford-IIIT Pet"});
  return NameOf(dataset, kTitles);
}

LabelTable LabelsOf(KnownDataset dataset) {
  switch (dataset) {
    case KnownDataset::kVoc:
      return Counting(kVocNames);
    case KnownDataset::kAde20k:
      return Ignoring(0, Counting(kAde20kNames, 1));
    case KnownDataset::kCityscapes:
    case KnownDataset::kCityscapesIds:
      return Cityscapes(dataset == KnownDataset::kCityscapesIds);
    case KnownDataset::kContext:
      return Counting(kContextNames);
    case KnownDataset::kContextIds:
      return ContextByIds();
    case KnownDataset::kCamVid:
      return Ignoring(11, Counting(kCamVidNames));
    case KnownDataset::kLoveDa:
      return Ignoring(0, Counting("background,building,road,water,barren,forest,agriculture", 1));
    case KnownDataset::kPets:
      return Pets();
  }
  return {};
}

}  // namespace fcnseg
